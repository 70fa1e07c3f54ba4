# shellcheck shell=bash disable=SC2154
# Under load on two CPUs, every call is a hit or a reported loss.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  compile gcc -o seeker "$repository/testdata/trace/seeker.c"
  use_two_cpus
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
  check_equal "the kernel counts each of a million calls" "$status $reported $lost" "0 1000000 0"
  check_equal "half on each CPU" "$(awk '{ print $1, $2 }' <<<"$out" | sort | paste -sd ' ')" "500000 cpu=0 500000 cpu=1"
}

test_more_values_than_the_map_holds() {
  attempt probe --trace null_lseek --count-by offset -- sh -c './seeker 30000 2 >/dev/null'
  check_equal "values that the map has no room for are counted all the same" \
    "$status $(awk '$1 == 1 && !seen[$2]++ { once++ } END { print NR, once }' <<<"$out")" "0 30000 30000"
  out=
  attempt probe --trace null_lseek --hist offset --format=json -- sh -c './seeker 131072 2 >/dev/null'
  check_contains "a histogram takes one entry a bucket" "$out" '{"low":65536,"high":131071,"count":65536}],"lost":0}'
}

test_quiet_losses() {
  attempt probe -q --trace null_lseek --stack --count-by comm -- sh -c "kill -STOP \$PPID; ./seeker 5000 1 >/dev/null; kill -CONT \$PPID"
  check_match "--quiet still says that hits were lost" "$err" '^[0-9]+ hits, [1-9][0-9]* lost'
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
  test_more_values_than_the_map_holds
  test_quiet_losses
  test_a_reader_that_stalls
}
