#!/usr/bin/env bash
# --explain on made-up reports about small kernels, and on real ones without their image.
# shellcheck source=tests/cli/frames.bash
source "$(dirname "$0")/frames.bash"

image=$(fixture checked) target=(-k "$image")
declare -A marked
read_markers marked "$TESTDATA/kernel/checked.c"
# The first function shares its address with _stext.
return_from() { frame_at "$(calls "$1" | awk -v callee="^($2)\$" '$3 ~ callee { print $2 }')"; }
cat >kasan <<LOG
==================================================================
BUG: KASAN: slab-use-after-free in $(return_from price_of '__asan_load8_noabort|_stext')
Read of size 8 at addr ffff888004a31008 by task sh/71

Call Trace:
 <TASK>
 $(return_from price_of '__asan_load8_noabort|_stext')
 $(return_from ship price_of)
 </TASK>

Allocated by task 71:
 $(return_from ship kmalloc)

Freed by task 71:
 $(return_from ship kfree)
==================================================================
LOG
probe --format=json --explain kasan
expect_json "KASAN: the member, the pointer, and where it was allocated and freed" \
  '[.kind, .access, .frames[0].line, [.culprit.names[].expression], .allocated_at.line, .freed_at.line]' \
  "[\"kasan\",\"parcel->price\",${marked[reads]},[\"parcel\",\"box\"],${marked[allocates]},${marked[frees]}]"
probe --annotate price_of
expect_contains "--annotate names what an instruction touches" "$out" "; parcel->price"


for arch in x86-64 arm64; do
  run "$PROBE" --explain "$TESTDATA/traces/$arch-oops.txt"
  expect_match "$arch: without an image, the Code: line is disassembled" "$status $out" '^0 .*=> .*(mov|ldr|ud2|brk)'
done
sed 's|/0x|/0x1|' kasan >other_build
probe --explain other_build
expect_match "another build's report gets no story" "$status $(grep -c Reading <<<"$out" || true)" '^234 0$'
probe --explain "$TESTDATA/traces/guest-proc-stack.txt"
expect_error "a bare stack is no report" 254 "use --decode"

# peak_memory LINES: in KiB, for a report behind so many others.
peak_memory() {
  { yes '[    1.000000] eth0: link becomes ready' | head -n "$1" || true; cat kasan; } |
    /usr/bin/time -f %M -o peak "$PROBE" -k "$image" --explain >streamed
  grep -q 'parcel->price' streamed && cat peak
}
if has_asan; then
  skip "a log of 40 MB takes no more memory than one of 4 MB" "ASan's allocator is not the one to measure"
else
  expect_equal "a log of 40 MB takes no more memory than one of 4 MB" $(($(peak_memory 1000000) < $(peak_memory 100000) + 8000)) 1
fi
