#!/usr/bin/env bash
# --del removes the events that a filter matches, whoever made them.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

install_events() {
  set_kprobes "p:probe/write _text+1" "p:probe/read _text+2" "p:probe/read _text+3" "r10:other/read _text+2"
  set_uprobes "p:probe_app/main /no/app:0x0000000000001000"
}
events() { "$PROBE" -q -l | awk '{ print $1 }' | sort -u | xargs; }

# expect_left NAME EVENTS ARGUMENT...
expect_left() {
  install_events
  run "$PROBE" "${@:3}"
  expect_equal "$1" "$status $(events)" "0 $2"
}
expect_left "a name, in every group" "probe:write probe_app:main" -d read
expect_left "a group and name" "other:read probe:write probe_app:main" -d probe:read
expect_left "a group" "other:read probe_app:main" --del 'probe:*'
expect_left "filters add up" "other:read probe:read" -d write -d main
expect_left "a negation spares what it names" "other:read probe:read" -d '!read'
expect_left "-n removes nothing" "other:read probe:read probe:write probe_app:main" -n -d '*'
expect_left "everything" "" -d '*'
expect_equal "each event is reported once, on stderr, kprobes first" "$out$err" "Removed event: other:read
Removed event: probe:read
Removed event: probe:write
Removed event: probe_app:main"

install_events
before=$(kprobes)
run "$PROBE" -d probe:write --format=json
expect_equal "the file is appended to, never truncated" "$(kprobes)" "$before"$'\n-:probe/write'
expect_json "JSON names the event" '[.group, .event]' '["probe","write"]'

run "$PROBE" -d write
expect_error "an event that is gone" 254 '"write" does not hit any event.' "  Error: Failed to delete events."
run "$PROBE" -q -d write
expect_equal "-q keeps the status" "$status:$out$err" 254:

run "$PROBE" -k "$(fixture vmlinux-gcc-x86_64-5)" write=write_file
expect_contains "a deleted name is free again" "$(events)" probe:write

echo 'f:mine/entry vfs_write' >"$TRACEFS_PATH/dynamic_events"
run "$PROBE" -d 'mine:*'
expect_error "a dynamic event of another kind is named" 254 mine:entry fprobe

awk 'BEGIN { for (n = 0; n <= 10000; n++) print "p:many/e" n " _text+1"; for (n = 0; n < 10000; n++) print "-:many/e" n }' \
  >"$TRACEFS_PATH/kprobe_events"
set_uprobes
expect_equal "10,000 deletions leave the one other event" "$(events)" many:e10000
