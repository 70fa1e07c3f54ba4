# shellcheck shell=bash disable=SC2154
# --cover on real programs built with -O2, judged by gcov on a -O0 build with the same input.
# COVER_PROGRAMS picks some of those in testdata/cover.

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

# Prints VERDICT FILE LINE EXPECTED GOT for each line that gcov counts.
judge() {
  awk 'NR == FNR { got[$1 " " $2] = $3; next }
    { count = ($1 " " $2) in got ? got[$1 " " $2] : "null"
      print count == "null" ? "unknown" : count == $3 ? "exact" : (count > 0) == ($3 > 0) ? "ran" : "wrong", $0, count }' "$@"
}

tally() {
  awk '{ ++all; ++count[$1] }
    END { known = all - count["unknown"]
      printf "%d lines, %.1f%% counted, %.2f%% wrong, %.1f%% of the counts exact\n", all, 100 * known / all,
        100 * count["wrong"] / all, 100 * count["exact"] / known }' "$@"
}

run() {
  local name compiler all
  for compiler in gcc clang; do
    for name in $programs; do
      cd "$name-$compiler" || return
      attempt probe --format=json --max-probes 10000 -x ./program --cover '*' -- bash -c "source ../runner; run_program $name"
      forget_attempt
      check_match "$name, $compiler: it runs, and nothing is lost" "$status $err" '^0 .* 0 lost'
      jq -r '"\(.file | sub(".*/"; "")) \(.line) \(.count)"' attempt.out >counts
      judge counts "../$name.expected" >verdicts
      note "$name, $compiler: $(tally verdicts)"
      sed -n "s,^wrong,# wrong:,p" verdicts
      cd ..
    done
  done
  note "all: $(tally ./*/verdicts)"
  all=$(cat ./*/verdicts | wc -l)
  check_at_least "the exam has 5000 lines" "$all" 5000
  check_at_least "90% of the lines get a count" $((100 * $(cat ./*/verdicts | grep -vc ^unknown) / all)) 90
  check_at_least "99.8% are not wrong about whether they ran" $((1000 * $(cat ./*/verdicts | grep -vc ^wrong) / all)) 998
}
