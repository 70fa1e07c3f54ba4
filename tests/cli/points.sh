#!/usr/bin/env bash
# -l turns the location of any tool's probe into a point.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"

# first_site BASENAME MARKER: as a location.
first_site() { from_text "$(line_sites "$1" "${line[$2]}" | sed -n 1p)"; }

above=$(first_site read.c read_above)
last=$(line_sites read.c "${line[read_last]}")
LAST="read_file:+$(below read_last read_file)@fs/read.c"

expect_point "a: the event's name picks among the lines of an address" "p:probe/above_L1 $above" above:+1@fs/read.c
expect_point "a: even at an entry" "p:probe/read_file_L1 read_file" read_file:+1@fs/read.c
expect_point "a: a name that is not true of the address is ignored" "p:probe/above_L2 $above" read_file:+3@fs/read.c
expect_point "a: so is another function's" "p:probe/write_file_L7 $(from_text "$last")" "$LAST"
expect_point "b: an entry" "p:probe/e read_file" read_file@fs/read.c
expect_point "b: a return probe" "r16:probe/e read_file arg1=\$retval" "read_file%return@fs/read.c with arg1"
expect_point "b: a clone's entry" "p:probe/e depth_of.isra.0" depth_of@fs/namei.c
expect_point "b: an assembly function" "p:probe/e clear_page" clear_page@lib/clear.S
expect_point "c: an inlined copy's entry is its call" "p:probe/e $above" read_file:+3@fs/read.c
expect_point "c: the outermost call" "p:probe/e $(first_site read.c read_outer)" \
  "read_file:+$(below read_outer read_file)@fs/read.c"
expect_point "c: a call inside an inlined copy" "p:probe/e $(first_site kernel.h outer_call)" outer:+2@include/kernel.h
expect_point "d: an inline defined above its caller" "p:probe/e $(first_site read.c above_second)" above:+2@fs/read.c
expect_point "d: an inline defined below its caller" "p:probe/e $(first_site read.c below_second)" below:+2@fs/read.c
expect_point "d: a cold part is not an entry" "p:probe/e write_file.cold" \
  "write_file:+$(below write_cold write_file)@fs/read.c"
expect_point "d: nor is a split part" "p:probe/e release.part.0" "release:+$(below release_slow release)@fs/namei.c"
expect_point "f: a line of assembly" "p:probe/e clear_page+1" "@lib/clear.S:${line[clear_second]}"
expect_point "g: no row" "p:probe/e read_file+2" read_file+2@fs/read.c

for location in "$(from_text "$last")" "_stext+$((last - address[_stext]))" "read_file+$((last - address[read_file]))" \
  "read_file+$(printf '0x%x' $((last - address[read_file])))" "$last"; do
  expect_point "the location $location" "p:other/tool $location" "$LAST"
done

for location in missing+4 may_create tun:tun_open+4 0x00000000deadbeef '0x(____ptrval____)' _text+99999999 sink; do
  expect_point "$location is shown as the kernel has it" "p:other/tool $location" "$location"
done
expect_point "an unknown return probe stays one" "r10:other/tool missing" missing%return

entries=("p:t/a $(from_text "$last") x=%di y=+8(%si):u32" "p:t/b read_file" "p:t/c read_file+2" "p:t/d missing"
  "p:t/e clear_page+1" "p:t/f write_file" "r16:t/g read_file")
set_kprobes "${entries[@]}"
probe -l
expect_out "nothing leaks from one entry to the next" \
  "  t:a                  (on $LAST with x y)" \
  "  t:b                  (on read_file@fs/read.c)" \
  "  t:c                  (on read_file+2@fs/read.c)" \
  "  t:d                  (on missing)" \
  "  t:e                  (on @lib/clear.S:${line[clear_second]})" \
  "  t:f                  (on write_file@fs/read.c)" \
  "  t:g                  (on read_file%return@fs/read.c)"
expect_contains "a note says why one is not resolved" "$err" missing
listed=$out
printf '%s\n' "${entries[@]}" | tac >"$TRACEFS_PATH/kprobe_events"
probe -l
expect_out "the order of creation does not matter" "$listed"

probe --format=json -l 'a|d'
expect_json "JSON has the address, or null" '[.group, .event, .address, .point, (.frames | length)]' \
  "[\"t\",\"a\",\"$last\",\"$LAST\",1]" '["t","d",null,"missing",0]'
set_kprobes "p:t/nested $(first_site kernel.h inner_body)"
probe -l --format=json
expect_json "frames are innermost first" '.frames[] | "\(.function) \(.file):\(.line) \(.inlined)"' \
  "inner include/kernel.h:${line[inner_body]} true" "outer include/kernel.h:${line[outer_call]} true" \
  "read_file fs/read.c:${line[read_outer]} false"

set_kprobes "p:probe/both read_file" "p:probe/both write_file" "p:mine/read read_file" "p:mine/write write_file"
expect_events() {
  probe "${@:3}"
  expect_equal "$1" "$status $(awk '{ print $1 }' <<<"$out" | xargs)" "0 $2"
}
expect_events "a line for each site of an event" "probe:both probe:both" -l both
expect_events "a filter on the group" "mine:read mine:write" -l 'mine:*'
expect_events "a filter with operators" "mine:write" --list='mine:* & !(re* | both)'
expect_events "filters add up" "mine:read mine:write" -l read -l write
expect_events "a filter after another option" "mine:read" -l --format=perf read
expect_events "no match is no error" "" -l nothing

run "$PROBE" -l read
expect_out "a saved folder is not read against this machine's kernel" "  mine:read            (on read_file)"
expect_contains "and the note names the way out" "$err" -k

objcopy --strip-debug "$image" no_dwarf
target=(-k no_dwarf)
expect_point "without DWARF, symbol and bytes" "p:probe/e $(from_text "$last")" "read_file+$((last - address[read_file]))"

use_kernel "$(fixture vmlinux-gcc-arm64-5)"
# GCC 12's rows start after the function's two NOPs, which then belong to its entry. GCC 14's start before them.
expected=(read_file read_file read_file)
! grep -q "^${address[read_file]} " rows || expected=(read_file read_file+4 read_file:+1)
for offset in 0 4 8; do
  expect_point "arm64: +$offset, among the NOPs" "p:probe/e read_file+$offset" "${expected[offset / 4]}@fs/read.c"
done
