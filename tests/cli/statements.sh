#!/usr/bin/env bash
# Lines that the line table has no start for: what -L, -D and -V make of them, with the source and without.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

cat >checks.c <<'C'
int work(int);
int check(int a, int b) {
  if (work(a))
    return -22;
  if (work(b))
    return -22;
  return work(a + b) + 1;
}
C
echo 'int work(int n) { return n; } int main() {}' >main.c
gcc -g -O2 -o checks checks.c main.c
probe() { run "$PROBE" -x ./checks "$@"; }

listed() { jq -r "select(.$1).line" <<<"$out" | xargs; }

probe --format=json -L check
expect_equal "-L: both returns are traceable" "$(listed traceable)" "2 3 4 5 6 7"
expect_lacks "-L: but they share an instruction, so neither is probeable" " $(listed probeable) " " 4 "
probe -L check
expect_match "-L: the text marks them" "$out" '2\* +return -22;.*Only --trace'
probe -D check:+2
expect_contains "-D names --trace for such a line" "$err" 'Use --trace check:+2'
probe -V check:+2
expect_status "-V takes it" 0

sed -i 's/$/\r/' checks.c
probe --format=json -L check
expect_equal "CRLF changes nothing" "$(listed traceable)" "2 3 4 5 6 7"
rm checks.c
probe --format=json -L check
expect_equal "without the source, only probeable lines are traceable" "$(listed traceable)" "$(listed probeable)"

cp "$TESTDATA/live/inlined.c" .
gcc -g -O0 -o inlined inlined.c
line=$(grep -n nop inlined.c | cut -d: -f1)
run "$PROBE" -x ./inlined --format=json -V "inlined.c:$line"
expect_equal "an inlined line stays at its row, behind the calls that set its variables" "$(jq -r .address <<<"$out")" \
  "$(readelf --debug-dump=decodedline inlined | awk -v line="$line" '$1 == "inlined.c" && $2 == line { print $3 }')"

for words in '--why f --slower-than 5' '--steps f --depth -1' '--cover f --rerun'; do
  # shellcheck disable=SC2086
  probe $words
  expect_contains "$words is refused" "$err" 'Error: --'
done
