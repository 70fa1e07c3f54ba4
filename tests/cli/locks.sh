#!/usr/bin/env bash
# A run that waits for another one's lock on tracefs says so, and can be ended.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

set_kprobes "p:probe/read _text+2"
start flock --no-fork "$TRACEFS_PATH" sh -c 'echo $$; exec sleep 600'
holder=$started
on_exit "kill -CONT $holder 2>/dev/null"

run timeout --preserve-status --kill-after 30 3 "$PROBE" -d read
expect_error "the wait names the holder, and SIGTERM ends it" 252 "Process $holder (sleep) holds the lock" "Interrupted."

kill -STOP "$holder"
run timeout -s KILL 30 "$PROBE" -d read
expect_error "a holder that is stopped is not waited for" 245 "Process $holder (sleep) is stopped" "kill -CONT $holder"
expect_equal "and nothing is deleted" "$(kprobes)" "p:probe/read _text+2"

kill -CONT "$holder"
(sleep 1 && kill "$holder") &
run timeout -s KILL 30 "$PROBE" -d read
expect_contains "the wait ends with the holder" "$status $err" "0 " "Removed event: probe:read"
