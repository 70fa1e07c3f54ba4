# shellcheck shell=bash disable=SC2154
# Under steady failures, which come far faster than they are explained, each live action still ends when it is told to.
# The bound is generous; the times are printed.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  compile gcc -o fail_steadily "$repository/testdata/trace/fail_steadily.c"
  allow_seconds 240
}

centiseconds() { tr -d . </proc/uptime | cut -d ' ' -f 1; }

# check_ends NAME: within the minute of wait_until, and with a summary.
check_ends() {
  local start
  start=$(centiseconds)
  wait_until has_ended "$tracer" || kill -KILL "$tracer"
  note "$1: $((($(centiseconds) - start) * 10)) ms"
  end_tracer
  check_match "$1" "$status $err" '^0 .* [0-9]+ lost'
}

# The load pauses while the probes are added, which would take the guest's one CPU minutes beside it.
start_under_load() {
  kill -STOP "$load"
  start_tracer "$@" -p "$load"
  kill -CONT "$load"
}

test_steady_load() {
  local action
  ./fail_steadily &
  load=$!
  start_under_load --why setsockopt --duration 3
  check_ends "--why ends after --duration"
  check_contains "and has its answer" "$out" '= -EINVAL'
  for action in '--why setsockopt' '--cover tcp_setsockopt' '--steps tcp_setsockopt' '--trace tcp_setsockopt --stack'; do
    # shellcheck disable=SC2086
    start_under_load $action
    sleep 3
    kill -INT "$tracer"
    check_ends "$action ends after SIGINT"
  done
  kill "$load"
}

# The calls fit into the ring buffer, so any that are lost were left unread.
test_unread_records() {
  local calls=20000 read lost
  start_tracer --steps tcp_setsockopt --comm fail_steadily
  kill -STOP "$tracer"
  ./fail_steadily $calls
  kill -INT "$tracer"
  kill -CONT "$tracer"
  check_ends "a backlog does not hold up the end"
  [[ $err =~ ([0-9]+)\ matching\ calls?,\ ([0-9]+)\ lost ]] && read=${BASH_REMATCH[1]} lost=${BASH_REMATCH[2]}
  note "${read-no} calls were read, and ${lost-no} lost"
  check_equal "what is left unread is counted as lost" "$((${read-0} + ${lost-0}))" $calls
}

run() { for test in steady_load unread_records; do "test_$test"; done; }
