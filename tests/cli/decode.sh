#!/usr/bin/env bash
# --decode on traces as people paste them. The templates of testdata/traces get frames of the fixture kernel.
# shellcheck source=tests/cli/frames.bash
source "$(dirname "$0")/frames.bash"

TRACES=$TESTDATA/traces
RELEASE=6.12.1-fixture

# use_build COMPILER-ARCH-DWARF: that fixture, named after its release. `returns` gets return addresses in read_file
# whose line is not their call's, so that either mistake shows, and `before` those calls.
use_build() {
  local call return at_call at_return
  place "$(fixture "vmlinux-$1")" "$1/vmlinux-$RELEASE"
  use_kernel "$1/vmlinux-$RELEASE"
  returns=() before=()
  calls read_file | cut -d' ' -f1,2 | tr ' ' '\n' >pairs
  while IFS=$'\t' read -r call at_call && IFS=$'\t' read -r return at_return; do
    [[ $at_call == "$at_return" ]] || returns+=("$return") before+=("$call")
  done < <(paste pairs <(llvm_frames <pairs))
  FAULT=$(frame_at "${returns[0]}") GUESS=$(frame_at "${returns[1]}")
  CALLER=$(frame_at "${returns[2]}") OUTER=$(frame_at "${returns[3]}")
}

fill() { sed "s|@RELEASE@|$RELEASE|; s|@FAULT@|$FAULT|; s|@GUESS@|$GUESS|; s|@CALLER@|$CALLER|; s|@OUTER@|$OUTER|" "$1"; }
decode() { probe --format=json --decode "$@"; }
decode_lines() { decode < <(printf '%s\n' "$@"); }
without_frames() { grep -av '^        ' <<<"$out"; }

# A fault in each may_create. Clang gives them different sizes, and GCC the same.
decode_twins() {
  mapfile -t twins < <(for start in $(symbols_like may_create); do moved 8 "$start"; done)
  decode_lines "pc : $(frame_at "${twins[0]}")" "pc : $(frame_at "${twins[1]}")"
}

use_kernel "$(fixture vmlinux-clang-arm64-5)"
decode_twins
expect_frames "/SIZE picks among functions of one name" "${twins[@]}"

use_build gcc-arm64-5
fill "$TRACES/arm64-oops.txt" >oops
decode oops
expect_frames "arm64: pc and its repeat are exact, lr and the rest are calls" \
  "${returns[0]}" "${before[2]}" "${returns[0]}" "${before[2]}" "${before[3]}"
decode_lines " $FAULT (P)" " $CALLER (L)" " $OUTER"
expect_frames "arm64: a frame marked (P) is exact" "${returns[0]}" "${before[2]}" "${before[3]}"

use_build gcc-x86_64-5
fill "$TRACES/x86-64-oops.txt" >oops
OOPS=("${returns[0]}" "${before[@]:1:3}")
decode oops
expect_frames "x86-64: RIP is exact, and the rest are calls" "${OOPS[@]}"
expect_json "JSON" '[.symbol, .offset, .module, .reliable]' \
  "$(for i in 0 1 2 3; do
    echo "[\"read_file\",$((returns[i] - address[read_file])),null,$( ((i == 1)) && echo false || echo true)]"
  done)"

declare -A styles=(
  [dmesg]='s/^/[  233.081619] /'
  [dmesg -T]='s/^/[Fri Dec 25 14:11:08 2026] /'
  [dmesg -x with ISO times]='s/^/kern  :warn  : 2026-12-25T14:11:08,081619+01:00 /'
  [dmesg -e]='s/^/[  +0.000012] /'
  [caller ids]='s/^/[  233.081619][ T412] /'
  [journalctl]='s/^/Dec 25 14:11:08 build-7 kernel: /'
  [syslog]='s/^/2026-12-25T14:11:08.081619+00:00 host kernel: [  233.081619] /'
  [pstore]='s/^/<4>[  233.081619] /'
  [/dev/kmsg]='s/^/4,1032,233081619,-;/'
  [quoted mail]='s/^/> > [  233.081619] /'
  [mail without indents]='s/^ *//; s/^/>/'
  [a web page]='s/ /\xc2\xa0/g'
  [CRLF]='s/$/\r/'
  [a serial console]='s/$/\r\r/'
)
# The answer for the bare text has just been checked.
bare=$out
for style in "${!styles[@]}"; do
  sed "${styles[$style]}" oops >pasted
  decode <pasted
  expect_out "$style: frames" "$bare"
  probe --decode pasted
  expect_equal "$style: every line is kept" "$(without_frames | tr -d '\r')" "$(tr -d '\r' <pasted)"
done
sed 's/^/\x1b[32m[  233.081619] \x1b[0m\x1b[1m/; s/$/\x1b[0m/' oops >coloured
decode coloured
expect_out "dmesg --color=always" "$bare"
probe --decode coloured
expect_lacks "cannot control the terminal" "$out" $'\033'

decode_lines "[<0>] $CALLER" " [<${returns[3]#0x}>] $OUTER"
expect_frames "/proc/PID/stack, and an old kernel's addresses" "${before[@]:2:2}"
decode_lines "WARNING: CPU: 0 PID: 1 at fs/read.c:6 $FAULT" "RIP  [<${returns[0]#0x}>] $FAULT"
expect_frames "a warning's heading and an old RIP are exact" "${returns[0]}" "${returns[0]}"
decode_lines "Call Trace: $CALLER $OUTER"
expect_frames "lines that were joined" "${before[@]:2:2}"
decode_lines " $(frame_at "${address[read_file]}")"
expect_frames "an offset of 0 is no return address" "${address[read_file]}"

decode_twins
expect_json "two functions of one name and size get no guess" .frames '[]' '[]'

nested=$(paste <(calls read_file) <(calls read_file | cut -d' ' -f1 | llvm_frames) | awk '$4 == "inner" { print $2 }')
probe -s "$TESTDATA/kernel" --decode - <<<"[<0>] $(frame_at "$nested")"
source_text() { sed -n "$2s/^ */            /p" "$TESTDATA/kernel/$1"; }
expect_out "text, with source" "[<0>] $(frame_at "$nested")" \
  "        inner at include/kernel.h:${line[inner_body]} (inlined)" "$(source_text include/kernel.h "${line[inner_body]}")" \
  "        outer at include/kernel.h:${line[outer_call]} (inlined)" "$(source_text include/kernel.h "${line[outer_call]}")" \
  "        read_file at fs/read.c:${line[read_outer]}" "$(source_text fs/read.c "${line[read_outer]}")"

decode_lines " probe_it+0x10/0x20 [absent]" " bpf_prog_6deef7357e7b4530_count+0x1f/0x30" " $CALLER"
expect_json "an absent module and generated code do not stop the rest" '[.module, (.frames | length > 0)]' \
  '["absent",false]' '[null,false]' '[null,true]'
expect_contains "the module is named" "$status $err" "0 " absent

# expect_refused NAME TEXT...: the last --decode failed with these words, and gave no frame.
expect_refused() {
  expect_match "$1: no frames" "$status $(jq -c .frames <<<"$out" | sort -u)" '^[1-9][0-9]* \[\]$'
  expect_contains "$1: the reason" "$err" "${@:2}"
}
sed "s|$OUTER|${OUTER%/*}/0x9990|" oops >resized
decode resized
expect_refused "one size of another build" read_file 0x9990 "another build"
probe --decode resized
expect_equal "every line is still kept" "$(without_frames)" "$(<resized)"
decode < <(sed "s/$RELEASE/6.1.0-9-amd64/" oops)
expect_refused "another release" 6.1.0-9-amd64 $RELEASE
decode < <(sed "s/$RELEASE/6.1.0-9-amd64/" oops && cat oops)
expect_json "in a journal of two boots, only the other kernel's is refused" '.frames | length > 0' false{,,,} true{,,,}
OTHER_ID=0123456789abcdef0123456789abcdef01234567
decode < <(sed "/^CPU/s/\$/ $OTHER_ID/" oops)
expect_refused "another build-id" $OTHER_ID "$(build_id_of "$image")"
decode < <(sed "/^CPU/s/\$/ $(build_id_of "$image")/" oops)
expect_frames "the image's own build-id" "${OOPS[@]}"
decode_lines " no_such_function+0x10/0x20" " $CALLER"
expect_match "a function that the image lacks fails the command" "$status $err" '^[1-9].*no_such_function'

for trace in "$TRACES"/guest-*.txt; do
  probe --decode "$trace"
  expect_equal "${trace##*/}: every line is kept" "$(without_frames)" "$(<"$trace")"
  decode "$trace"
  expect_json "${trace##*/}: each frame is found" '"\(.symbol) \(.module)"' \
    "$(grep -oE '[a-zA-Z0-9_.]+\+0x[0-9a-f]+/0x[0-9a-f]+( \[[a-z_]+\])?' "$trace" |
      sed -E 's/\+[^ ]*$/ null/; s/\+.*\[(.*)\]/ \1/')"
  expect_refused "${trace##*/} on the fixture" "Failed to decode"
done

probe --decode < <(printf 'a+b/c 1+0x2\n\n\tcaf\xc3\xa9  \nno newline')
expect_out "text without frames is copied" "a+b/c 1+0x2" "" $'\tcaf\xc3\xa9  ' "no newline"
expect_contains "with a note" "$err" "no frame"
probe --decode missing.txt
expect_error "a missing file" 254 missing.txt
run "$PROBE" -x "$(fixture server-pie)" --decode oops
expect_error "a program" 234 --resolve

converse "$PROBE" "${target[@]}" --format=json --decode
expect_equal "a log that is followed is decoded as it grows" "$(ask " $CALLER\n" 1 | jq -r "$FRAMES")" "$(llvm_frames "${before[2]}")"
hang_up
