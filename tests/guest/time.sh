# shellcheck shell=bash disable=SC2154
# --time across known sleeps, and one hit of --trace for each execution of a line.
# A sleep is never short, but a busy host can make it long, so upper bounds come from the run itself.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  build_calls
  local before after
  before=$(line_in kernel/time/hrtimer.c hrtimer_nanosleep '= do_nanosleep(')
  after=$(line_in kernel/time/hrtimer.c hrtimer_nanosleep 'if (ret != -ERESTART_RESTARTBLOCK)')
  local sleep_lines=$before..$after
  remember sleep_lines
}

# time_scene SCENE PROBE_ARGUMENT...
time_scene() { attempt probe --format=json "${@:2}" -- ./calls "$1"; }

# check_timing NAME COUNT MIN_MS MEDIAN_MS MAX_MS: the figures are at least these, and agree with each other and with
# the program's own clock.
check_timing() {
  local whole_ns
  whole_ns=$(<elapsed)
  check_equal "$1" "$(query ".[0] | {
      count: (.count == $2 and ([.histogram[].count] | add) == $2),
      min: (.min_ns >= $3e6), median: (.median_ns >= $4e6 * 0.98), max: (.max_ns >= $5e6 and .max_ns <= $whole_ns),
      order: ([.min_ns, .median_ns, .p99_ns, .max_ns] | . == sort),
      buckets: (.histogram | map(.low_ns, .high_ns) | . == sort),
      ends: (.histogram[0].high_ns >= .min_ns and .histogram[-1].low_ns <= .max_ns and .histogram[-1].high_ns >= .max_ns),
      cost: (.probe_cost_ns > 0)
    } | map_values(select(not)) | keys")" "[]"
}

test_kernel() {
  time_scene sleeps --time hrtimer_nanosleep
  check_timing "a kernel function that sleeps 50, 50 and 300 ms" 3 50 50 300
  check_equal "and the total is within the program's run" "$(query ".[0].total_ns | . >= 400e6 and . <= $(<elapsed)")" true
  time_scene sleeps --time "hrtimer_nanosleep:$sleep_lines"
  check_timing "the lines around that sleep" 3 49 49 299
}

test_program() {
  local start lines
  start=$(marked 'nap starts')
  lines=nap:$(($(marked from) - start))..$(($(marked to) - start))
  time_scene naps -x ./calls --time "$lines"
  check_timing "two lines of a program, 20 ms apart" 3 20 20 20
  check_equal "the sleeps before the first line are left out" "$(query ".[0].total_ns | . > 0 and . <= $(<elapsed) - 800e6")" true
  check_equal "a return between the lines is an unpaired start" "$(query '.[0] | [.unpaired_starts, .unpaired_ends]')" "[1,0]"
  time_scene naps -x ./calls --time "calls.c:$(marked from)..$(marked to)"
  check_timing "the same lines by their numbers in the file" 3 20 20 20
  time_scene overlapping_naps -x ./calls --time nap
  check_timing "threads that overlap are paired apart" 2 100 100 300
  time_scene nest -x ./calls --time nest
  check_timing "each level of a recursion is timed" 3 40 80 120

  attempt probe -x ./calls --time nest -- ./calls nest
  check_match "the text has the figures, a histogram, the unpaired hits and the cost" "$out" \
    '^nest: count 3, min [0-9.]+ m?s, median .*, p99 .*, max .* \.\. .*#.*Unpaired: 0 starts.*own cost.* measures [0-9]'
  time_scene nothing -x ./calls --time nap
  check_equal "no call gives no figures" "$(query '.[0] | [.count, .min_ns, .histogram]')" "[0,null,[]]"
}

test_one_hit_per_execution() {
  local line
  line=calls.c:$(marked 'three statements')
  attempt probe -x ./calls -D "$line"
  check_at_least "a line of three statements has several sites for --add" "$(wc -l <<<"$out")" 2
  attempt probe --format=json -x ./calls --trace "$line number" -- ./calls statements
  check_equal "--trace hits it once each time" "$(query 'map(.args.number)')" "[1,2]"
}

run() { for test in kernel program one_hit_per_execution; do "test_$test"; done; }
