# shellcheck shell=bash disable=SC2154
# --why waits under load for WATCH_SECONDS, half an hour by default. One call fails in the middle of that.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local tree seconds=${WATCH_SECONDS:-1800}
  tree=$(kernel_folder source)
  gcc -O2 -o load "$repository/testdata/waits/load.c"
  for folder in arch/x86/include fs include; do bring "$tree/$folder"; done
  bring_jq
  remember tree seconds
  allow_seconds "$seconds"
}

# load_until SECOND: new processes open files that are there, and some that are not.
load_until() {
  while ((SECONDS < $1)); do
    ./load open 20000 >/dev/null
    cat /missing/{1..50} 2>/dev/null || sleep 0.2
    ((++rounds))
  done
}

memory() { awk '/^RssAnon/ { print $2 }' "/proc/$tracer/status"; }

run() {
  local rounds=0 start first before_failure after_answer last
  start_tracer -s "$tree" --why openat --returns ENOTDIR --format=json --record watch.rec --record-size 1M
  start=$SECONDS
  load_until $((start + 60))
  first=$(memory)
  load_until $((start + seconds / 2))
  before_failure=$(memory)
  cat /etc/passwd/below 2>/dev/null || true
  # Memory still grows for about 70 s after the answer, and then stays.
  load_until $((SECONDS + 150))
  after_answer=$(memory)
  load_until $((start + seconds))
  last=$(memory)
  end_tracer TERM
  note "$((rounds * 20000)) successful calls; anonymous memory in KiB: $first after a minute, $before_failure before the failure, $after_answer after the answer, $last at the end"
  check_equal "the one failure is explained" "$(query 'map([.certain, .made_at.function])')" '[[true,"link_path_walk"]]'
  check_match "nothing is lost" "$err" '1 matching call, 0 lost'
  check_at_least "waiting takes no more memory as it goes on" $((first + 256)) "$before_failure"
  check_at_least "nor does it after the answer" $((after_answer + 256)) "$last"
}
