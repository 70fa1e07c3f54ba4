# shellcheck shell=bash disable=SC2154
# --cover on real programs built with -O2, judged by gcov on a -O0 build with the same input.
# COVER_PROGRAMS picks some of those in testdata/cover.

# shellcheck source=tests/guest/lib/line_counts.sh
source "$library/line_counts.sh"

prepare() {
  # shellcheck source=testdata/cover/programs.bash
  source "$repository/testdata/cover/programs.bash"
  local sources name compiler programs=${COVER_PROGRAMS:-lua bzip2 lemon}
  sources=$(fetch_programs)
  for name in $programs; do
    mkdir "$name"-{gcov,gcc,clang}
    (cd "$name-gcov" && gcov_counts "$name" "$sources") >"$name.expected"
    rm -r "$name-gcov"
    for compiler in gcc clang; do (cd "$name-$compiler" && build_program "$name" "$sources" $compiler -g -O2); done
    bring "$sources/$name"
  done
  declare -f run_program >runner
  bring "$(command -v jq)"
  remember programs
  allow_seconds 900
}

run() {
  local name compiler
  for compiler in gcc clang; do
    for name in $programs; do
      cd "$name-$compiler" || return
      attempt probe --format=json --max-probes 10000 -x ./program --cover '*' -- bash -c "source ../runner; run_program $name"
      forget_attempt
      check_match "$name, $compiler: it runs, and nothing is lost" "$status $err" '^0 .* 0 lost'
      counts_in attempt.out | sed 's,^[^ ]*/,,' >counts
      judge_counts counts "../$name.expected" >verdicts
      note "$name, $compiler: $(tally_counts verdicts)"
      cd ..
    done
  done
  check_at_least "the test has 5000 lines" "$(cat ./*/verdicts | wc -l)" 5000
  check_counts 90 98 ./*/verdicts
}
