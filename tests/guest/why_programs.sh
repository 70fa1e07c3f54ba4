# shellcheck shell=bash disable=SC2154
# --why on a generated program with merged returns, under gcc and clang. WHY_SEED and WHY_ROUNDS give other programs.
# With WHY_SAMPLE it has one function of each shape.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  local compiler rounds=${WHY_ROUNDS:-3}
  [[ -z ${WHY_SAMPLE-} ]] || rounds=1
  awk -v seed="${WHY_SEED:-1}" -v rounds="$rounds" -f "$repository/testdata/why/generate.awk"
  list_expectations cases.c . >expectations
  gcc -c -I"$repository/testdata/why" cases.c
  for compiler in gcc clang; do
    $compiler -g -O2 -o "by_$compiler" checks.c cases.o
    objdump -d "by_$compiler" >listing
    check_match "$compiler makes a jump table" "$(sed -n '/<table_0>:/,/^$/p' listing)" 'jmp +\*%r'
    check_contains "$compiler makes conditional moves" "$(sed -n '/<moves_0>:/,/^$/p' listing)" cmov
  done
  allow_seconds $((60 * rounds))
}

run() {
  local compiler function
  for compiler in gcc clang; do
    for function in $(cut -f2 expectations | uniq); do
      explain_into $compiler -x "./by_$compiler" --why "$function" -- "./by_$compiler"
    done
  done
  send_home gcc clang
}

conclude() {
  local compiler
  for compiler in gcc clang; do
    # Without a branch, candidates are the promised answer.
    judge $compiler 'moves_.*'
    check_verdicts "$compiler, conditional moves" $compiler 66 'right|candidates'
    judge $compiler '[^m].*'
    check_verdicts "$compiler" $compiler 90
  done
}
