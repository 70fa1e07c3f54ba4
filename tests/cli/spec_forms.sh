#!/usr/bin/env bash
# The spellings of a spec, GCC's clones and pieces, and what is said when a spec has no site.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"

n=$(below read_last read_file) absolute=${line[read_last]}
last=$(line_sites read.c "$absolute")
offset=$((last - address[read_file]))
for spec in "read_file:$n" "read_file:+$n@fs/read.c" "read_file@read.c:$n" "read.c:$absolute" "@fs/read.c:$absolute" \
  "/build/kernel/fs/read.c:$absolute" "./fs/read.c:$absolute" "\"read_file\":$n" "'fs/read.c':$absolute" \
  "read\\_file:$n" "read_file@*:$n" "re?d_[e-g]ile:$n" " read_file:$n " "read_file+$offset" \
  "read_file+$(printf '0x%x' $offset)" "read_file+$(printf '0%o' $offset)"; do
  expect_sites "the spelling $spec" "$spec" "$last"
done
expect_sites "line 0 is the entry" read_file:0 "${address[read_file]}"
expect_sites "line +0 is the declaration" read_file:+0 "$(line_sites read.c "${line[read_file]}")"

probe -D "$last"
expect_out "an address" "p:probe/abs_${last#0x} $last"
probe -D "read_file %di second=%si:u32 \$stack0 @sink +8(%sp):x8[4] \\1"
expect_out "raw arguments pass through" "p:probe/read_file read_file+0 %di second=%si:u32 \$stack0 @sink +8(%sp):x8[4] \\1"

# The kernel prints the distance to the next symbol as the size.
frame=$(printf 'read_file+0x%x/0x%x' $offset $((address[write_file] - address[read_file])))
expect_sites "a pasted frame" "$frame" "$last"
probe -D "${frame}0"
expect_error "a frame of another build" 234 "${frame##*/}0" "another build"

probe -D may_create
expect_contains "same-named functions are told apart" "$err" may_create@fs/namei.c may_create@security/hooks.c
expect_equal "and written from _text" "$out" \
  "$(for one in $(symbols_like may_create); do echo "p:probe/may_create $(from_text "$one")"; done)"
expect_sites "@FILE picks one for a return probe too" may_create%return@hooks.c \
  "$(line_sites hooks.c "${line[other_may_create]}")"

expect_sites "a split part is no second entry" release "${address[release]}
$(awk -v own="${line[release]}" '$2 == "release" && $4 != own { print $1 }' instances)"
expect_sites "--no-inlines keeps the real function" release "${address[release]}" --no-inlines
expect_sites "a return probe is on the symbol only" release%return "${address[release]}"
expect_contains "and counts the copies that it misses" "$err" "2 inlined copies"
expect_sites "a return probe finds a clone" depth_of%return "${address[depth_of.isra.0]}"
for symbol in release.part.0 write_file.cold scaled.constprop.0; do
  expect_sites "$symbol is that symbol only" $symbol "${address[$symbol]}"
done
second=$(objdump -d --no-show-raw-insn --disassemble=write_file.cold "$image" | awk -F: '/^ffff.*:\t/ && ++n == 2 { print "0x" $1 }')
expect_sites "an offset counts from the cold part" "write_file.cold+$((second - ${address[write_file.cold]}))" "$second"

expect_sites "a line that shares its address" "copy_through_locals:+$(below copy_second copy_through_locals)" \
  "$(line_sites read.c "${line[copy_second]}")"
expect_contains "gets a note" "$err" "shares an address"

expect_sites "sites that the kernel refuses are skipped" count_boot "$(entries_of count_boot | within resume)"
expect_contains "each with its reason" "$err" "start_kernel is out of .text, skip it." \
  "handle_trap is blacklisted function, skip it." "1 of 3"

# expect_refusal NAME SPEC STATUS TEXT...: the message names the spec, and says each TEXT.
expect_refusal() {
  probe -D "$2"
  expect_error "$1" "$3" "$2" "${@:4}" "  Error: Failed to add events."
}
expect_refusal "a misspelt function" red_file 237 "Probe point 'red_file' not found." "Did you mean read_file?"
expect_refusal "a variable" packets_sent 237 variable
expect_refusal "a comment" "read_file:+$(below read_comment read_file)" 237 read_file:+1 read_file:+3
expect_refusal "a line of the next function" "read_file:+$(below below_first read_file)" 237 "past the end"
expect_refusal "a line past the file's end" read.c:9999 237 "nearest lines"
expect_refusal "half a file name" "ead.c:$absolute" 237 "Did you mean read.c?"
expect_refusal "half a folder name" "s/read.c:$absolute" 237 "No code"
expect_refusal "the wrong file" read_file@namei.c 237 read_file@fs/read.c
expect_refusal "the return of an inline" above%return 237 inlined read_file write_file
expect_refusal "a line of an assembly function" clear_page:+1 237 FILE:LINE
expect_refusal "inside an instruction" read_file+1 172 "inside an instruction" read_file+0 +2
expect_refusal "an offset past the end" "read_file+$(size_of read_file)" 234 "$(size_of read_file) bytes"
expect_refusal "init code" start_kernel 237 "out of .text"
expect_refusal "the blacklist" handle_trap 237 blacklisted
expect_refusal "an inline that left no code" same 237 "was compiled, but has no code"
probe -D inner --in write_file
expect_error "--in with no site names the callers" 237 read_file security_create
probe -D above --max-probes 1
expect_error "too many sites" 222 "Too many( > 1) probe point found." --max-probes=2
expect_sites "--max-probes=0 is the default" above "$(entries_of above)" --max-probes=0

objcopy --strip-debug "$image" no_dwarf
target=(-k no_dwarf)
expect_sites "without DWARF: a function and its clones" depth_of "${address[depth_of.isra.0]}"
expect_sites "without DWARF: no piece" release "${address[release]}"
expect_refusal "without DWARF: a line" read_file:+1 195 "no debug information"
