#!/usr/bin/env bash
# Each path that runs on all cores, on an image of many units. scripts/check runs this with a build under TSan, which
# makes a race a failure. The answers are those of a run on one core.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
nm -D --defined-only "$libc" | awk '$2 == "T" { print "0x" $1 }' >addresses
nm -D --defined-only "$libc" | awk -v libc="$libc" '$2 == "T" && NR % 20 == 0 { print "p:a/e" NR " " libc ":0x" $1 }' >"$TRACEFS_PATH/uprobe_events"

# TSan cannot place its shadow memory under every kernel's address randomization.
same_on_one_core() {
  run setarch -R "$PROBE" "${@:2}" <addresses
  expect_out "$1" "$(taskset -c 0 setarch -R "$PROBE" --no-index "${@:2}" <addresses)"
}

same_on_one_core 'the scan for names' -x "$libc" -D tcache_get
same_on_one_core 'reading several units' -l
same_on_one_core 'a batch that builds the index' -x "$libc" --resolve
same_on_one_core 'a batch from the index' -x "$libc" --resolve --format=json
