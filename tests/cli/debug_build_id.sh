#!/usr/bin/env bash
# --build-id reads the note of any ELF file, and a damaged note is an error.
# shellcheck source=tests/cli/debug_lib.bash
source "$(dirname "$0")/debug_lib.bash"

ID=00112233445566778899aabbccddeeff01234567
gcc -g -fPIC -c "$SOURCES/plugin.c"

# note OWNER TYPE HEX [ALIGNMENT]: a note in assembly.
note() {
  echo ".long $((${#1} + 1)), $((${#3} / 2)), $2; .asciz \"$1\"; .balign ${4:-4}"
  echo ".byte $(fold -w2 <<<"$3" | sed 's/^/0x/' | paste -sd,); .balign ${4:-4}"
}

# link_notes OUTPUT SECTION ALIGNMENT [ASSEMBLER LINKER] <NOTES: a program whose only notes are these.
link_notes() {
  { echo ".globl _start; _start: nop; .section $2, \"a\", %note; .balign $3" && cat; } | ${4:-as} -o notes.o
  ${5:-ld} notes.o -o "$1"
}

# expect_id NAME FILE HEX: with the section headers, and from PT_NOTE alone.
expect_id() {
  run "$PROBE" --build-id -x "$2"
  expect_out "$1" "$3"
  llvm-objcopy --strip-sections "$2" "$2.bare"
  run "$PROBE" --build-id -x "$2.bare"
  expect_out "$1, without section headers" "$3"
}

for style in bfd:sha1 bfd:md5 gold:uuid lld:fast; do
  ld."${style%:*}" -shared --build-id="${style#*:}" plugin.o -o styled
  expect_id "--build-id=${style#*:} of ld.${style%:*}" styled "$(build_id_of styled)"
done
for id in ab 0000 abcdef "$ID$ID$ID${ID}99"; do
  ld -shared --build-id="0x$id" plugin.o -o sized
  expect_id "an id of length $((${#id} / 2))" sized "$id"
done

{ note Xen 3 deadbeef && note Linux 256 01 && note GNU 1 00000000 && note GNU 3 $ID && note Go 4 aabbcc; } |
  link_notes several .notes 4
expect_id "among other notes in a kernel's .notes, one of them with the same type" several $ID
run "$PROBE" --build-id -k several
expect_out "-k reads it too" $ID

{ note Linux 1 01020304 8 && note GNU 3 $ID 8; } | link_notes wide .note.wide 8
expect_id "after a note padded to 8 bytes" wide $ID

{ note Linux 1 01020304 8 && echo '.section .note.narrow, "a", %note; .balign 4' && note Linux 1 01 && note GNU 3 $ID; } |
  link_notes mixed .note.wide 8
expect_id "in the second of two note segments, aligned to 8 and 4" mixed $ID

for triple in aarch64_be powerpc i386; do
  { note Linux 1 01 && note GNU 3 $ID; } | link_notes $triple .notes 4 "llvm-mc -filetype=obj -triple=$triple" ld.lld
  expect_id "a file for $triple" $triple $ID
done

ld -r --build-id=0x$ID plugin.o -o plugin.ko
xz -k plugin.ko && gzip -k plugin.ko && zstd -q plugin.ko
for module in plugin.ko{,.xz,.gz,.zst}; do
  run "$PROBE" --build-id -m "./$module"
  expect_out "the module $module" $ID
done

ld -shared --build-id=0x$ID plugin.o -o good
run "$PROBE" --build-id -x good --format=json
expect_equal "JSON has the id" "$(jq -r .build_id <<<"$out")" $ID

ld -shared --build-id=none plugin.o -o anonymous
run "$PROBE" --build-id -x anonymous
expect_error "a file without one is told how to get one" 195 "anonymous has no build-id" --build-id

# expect_refused NAME FILE: an error that names the file, and no crash.
expect_refused() {
  run "$PROBE" --build-id -x "$2"
  expect_match "$1" "status $status, stdout '$out', $err" "^status (1[6-9].|2..), stdout '', .*$2"
}

note_start=$(section_offset good .note.gnu.build-id)
while read -r field value name; do
  cp good lying
  set_bytes lying $((note_start + field)) 4 "$value"
  expect_refused "$name is an error" lying
  drop_section_headers lying
  expect_refused "$name is an error, without section headers" lying
done <<'CASES'
4 21 an id one byte longer than its note
4 0xffffffff an id of 4 GiB
4 0 an id of no bytes
0 0xfffffffd an owner whose padded size wraps to 0
CASES

for size in 0 3 40 100 $((note_start + 6)) $((note_start + 30)); do
  head -c $size good >cut_short
  expect_refused "a file cut after $size bytes is an error" cut_short
done

cp good damaged
set_bytes damaged $((note_start + 4)) 4 0xffffffff
run "$PROBE" -x damaged -D plugin_work
expect_out "a damaged note does not stop a probe from the file's own DWARF" \
  "p:probe_damaged/plugin_work $SCRATCH/damaged:$(symbol_offset good plugin_work)"

cp good headless
drop_section_headers headless
run "$PROBE" -x headless -D plugin_work
expect_error "without section headers there are no symbols, and the failure names the build-id" 254 plugin_work $ID
place good "$(by_build_id root $ID)"
run "$PROBE" --debug-dir root -x headless -D plugin_work
expect_out "without section headers, the debug file gives the function" \
  "p:probe_headless/plugin_work $SCRATCH/headless:$(symbol_offset good plugin_work)"
