#!/usr/bin/env bash
# A saved copy of another machine's tracefs, as mail and editors leave it, and what -l --long reads in it.
# shellcheck source=tests/cli/frames.bash
source "$(dirname "$0")/frames.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
EVENTS=$TRACEFS_PATH/kprobe_events
printf '%s\n' "p:t/a read_file x=%di" "r16:t/b write_file" >clean

# expect_read NAME <FILE
expect_read() {
  cat >"$EVENTS"
  probe -l
  expect_out "$1" "  t:a                  (on read_file@fs/read.c with x)" "  t:b                  (on write_file%return@fs/read.c)"
}
expect_read "CRLF" < <(sed 's/$/\r/' clean)
expect_read "blank lines and comments" < <(echo '# saved on Monday' && sed G clean)
expect_read "indented, with tabs" < <(sed 's/ /\t/g; s/^/  /' clean)
expect_read "a byte-order mark" < <(printf '\xef\xbb\xbf' && cat clean)
expect_read "a pasted prompt" < <(echo '$ cat kprobe_events' && cat clean)
expect_contains "is named in a note" "$err" "cat kprobe_events"
expect_read "no last newline" < <(head -c -1 clean)
probe create
expect_equal "an add starts a line of its own" "$(tail -n 1 "$EVENTS")" "p:probe/create $(from_text "${address[create]}")"
iconv -t UTF-16 clean >"$EVENTS"
probe -l
expect_error "UTF-16 is refused" 234 UTF-8
rm "$EVENTS" "$TRACEFS_PATH/uprobe_events"
probe -l
expect_out "a missing file is empty"

SLIDE=0x1e00000
save_kallsyms kallsyms $SLIDE
expect_point "--kallsyms undoes another boot's KASLR" "p:t/e $(at write_file $SLIDE)" write_file@fs/read.c --kallsyms kallsyms
sed -i 's/$/\r/' kallsyms
expect_point "also with CRLF" "p:t/e $(at write_file $SLIDE)" write_file@fs/read.c --kallsyms kallsyms

set_kprobes "p:t/busy $(from_text "$(line_sites read.c "${line[above_second]}" | sed -n 1p)") x=+8(%di):u32" \
  "p:t/idle read_file" "p:t/stale gone:f+4"
mkdir -p "$TRACEFS_PATH/events/t/busy"
(
  cd "$TRACEFS_PATH"
  printf '  %s %15d %15d\n' busy 41 2 idle 0 0 stale 0 0 >kprobe_profile
  { cat kprobe_events && printf '%s\n' 'f:fprobes/entry write_file' 's:synthetic/latency u64 delay'; } >dynamic_events
  echo 1 >events/t/busy/enable
  echo 'x > 5' >events/t/busy/filter
  echo 'stacktrace:unlimited' >events/t/busy/trigger
)
probe --long -l busy
expect_contains "--long has the chain, the fetch and the state" "$out" "above at fs/read.c:${line[above_second]}" \
  "read_file at fs/read.c:${line[read_above]}" "x=+8(%di):u32" enabled "41 hits" "2 misses" "x > 5" stacktrace:unlimited
probe --long -l idle
expect_contains "of each event its own" "$out" "disabled, 0 hits"
probe --long --format=json -l busy
expect_json "--long in JSON" '[.enabled, .hits, .misses, .filter, .triggers]' '[true,41,2,"x > 5",["stacktrace:unlimited"]]'
probe --long -l
expect_contains "--long shows other dynamic events, and a probe whose module is gone" "$out" fprobes:entry \
  synthetic:latency gone:f+4
expect_equal "and no probe twice" "$(grep -c t:busy <<<"$out")" 1
probe -l
expect_lacks "plain -l shows only probes" "$out" latency
