# shellcheck shell=bash disable=SC2154
# Under load on two CPUs, every call is a hit or a reported loss.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  compile gcc -o seeker "$repository/testdata/trace/seeker.c"
  echo 2 >"$stage/cpus"
  allow_seconds 240
}

read_summary() {
  [[ $err =~ ([0-9]+)\ hits,\ ([0-9]+)\ lost ]]
  reported=${BASH_REMATCH[1]} lost=${BASH_REMATCH[2]}
  note "${err##*$'\n'}"
}

test_a_million_calls() {
  attempt probe --trace null_lseek --count-by cpu -- sh -c './seeker 1000000 2 >/dev/null'
  read_summary
  check_equal "hits and losses add up to a million calls" "$status $((reported + lost))" "0 1000000"
  check_equal "the hits come from both CPUs, and are all counted" "$(awk '{ sum += $1 } END { print NR, sum }' <<<"$out")" \
    "2 $reported"
}

test_a_reader_that_stalls() {
  start_tracer --trace 'null_lseek offset' --comm seeker
  kill -STOP "$tracer"
  ./seeker 150000 2 >/dev/null
  kill -CONT "$tracer"
  end_tracer INT
  out=
  read_summary
  check_at_least "a reader that stalls loses hits" "$lost" 1
  check_equal "and they add up all the same" $((reported + lost)) 150000
  check_equal "each hit is printed once" "$(awk '!seen[$NF]++ { distinct++ } END { print NR, distinct }' tracer.out)" \
    "$reported $reported"
}

run() {
  test_a_million_calls
  test_a_reader_that_stalls
}
