#!/usr/bin/env bash
# --resolve gives llvm-symbolizer's frames, for each way to name an address and each kind of target.
# shellcheck source=tests/cli/frames.bash
source "$(dirname "$0")/frames.bash"

resolve() { probe --format=json --resolve "$@"; }

for build in clang-arm64-5 clang-x86_64-5 gcc-arm64-5 gcc-x86_64-5; do
  use_kernel "$(fixture vmlinux-$build)"
  mapfile -t sites < <({ calls read_file && calls create; } | cut -d' ' -f1)
  resolve "${sites[@]}"
  expect_frames "$build: each call" "${sites[@]}"
done

NESTED=$(paste <(printf '%s\n' "${sites[@]}") <(llvm_frames "${sites[@]}") | awk '$2 == "inner" { print $1 }')
OFFSET=$((NESTED - address[read_file]))
HEX=$(printf 0x%x $OFFSET)
FRAME=$(frame_at "$NESTED")

probe --resolve "$NESTED"
expect_out "text" "$NESTED: read_file+$HEX" "    inner at include/kernel.h:${line[inner_body]} (inlined)" \
  "    outer at include/kernel.h:${line[outer_call]} (inlined)" "    read_file at fs/read.c:${line[read_outer]}"
resolve "$NESTED"
expect_json "JSON" '[.address, .symbol, .offset], .frames[0], .frames[-1].inlined' "[\"$NESTED\",\"read_file\",$OFFSET]" \
  "{\"function\":\"inner\",\"file\":\"include/kernel.h\",\"line\":${line[inner_body]},\"inlined\":true}" false

resolve "${NESTED#0x}" "${NESTED^^}" "[<${NESTED#0x}>]"
expect_frames "an address without 0x, in capitals, and in an old trace's brackets" "$NESTED"{,,}
resolve "read_file+$OFFSET" "read_file+$HEX" "$FRAME" "? $FRAME"
expect_frames "an offset in decimal, in hex, with a size, and behind a ?" "$NESTED"{,,,}
resolve "$(from_text "$NESTED")"
expect_frames "_text+N, as kprobe_events has it" "$NESTED"
resolve read_file "$NESTED" read_file
expect_frames "a bare name, repeats, and the order given" "${address[read_file]}" "$NESTED" "${address[read_file]}"
resolve "$(calls write_file.cold | awk 'NR == 1 { print $1 }')"
expect_json "a cold part is its function" '.symbol, .frames[-1].function, .frames[-1].line' write_file.cold write_file \
  "${line[write_cold]}"
resolve clear_page+1
expect_json "assembly" "$FRAMES" "clear_page clear.S:${line[clear_second]}"

mapfile -t twins < <(symbols_like may_create)
resolve may_create+1
expect_contains "two functions of one name are both offered" "$status $err" "$(moved 1 "${twins[0]}")" "$(moved 1 "${twins[1]}")"
resolve "read_file+$HEX/0x9999"
expect_match "a size of another build is refused" "$status $(jq -c .frames <<<"$out") $err" '^[1-9][0-9]* \[\] .*another build'
resolve read_file+0x9999
expect_match "and so is an offset past the end" "$status $err" '^[1-9].*outside read_file'
resolve 0x10 "$NESTED" no_such_name "${address[sink]}" 'read_file+1x'
expect_json "each bad address has its own answer" '.frames | length' 0 3 0 0 0
expect_match "and they fail the command" "$status $err" '^[1-9].*no_such_name.*4 of 5'

printf '\xef\xbb\xbf%s\r\n\n# a comment\n  %s\t\n%s' "$NESTED" "$FRAME" "$NESTED" >list
resolve <list
expect_frames "stdin with a BOM, CRLF, blank lines, a comment and no last newline" "$NESTED" "$NESTED" "$NESTED"
resolve </dev/null
expect_out "no input"
iconv -f UTF-8 -t UTF-16 list >utf16
resolve <utf16
expect_error "UTF-16" 234 UTF-16

converse "$PROBE" "${target[@]}" --format=json --resolve
expect_equal "a pipe is answered while it is open" "$(ask "$NESTED\n" 1 | jq -r "$FRAMES")" "$(llvm_frames "$NESTED")"
expect_equal "a bad line too" "$(ask "nonsense\nread_fi" 1 | jq -c .frames)" '[]'
expect_equal "and a line that comes in two parts" "$(ask "le+$HEX\n" 1 | jq -r .address)" "$NESTED"
hang_up

awk -v list="${sites[*]}" 'BEGIN { for (n = split(list, site); i++ < 4500;) print site[int(rand() * n) + 1] }' >many
resolve <many
expect_equal "a large batch keeps its order" "$(cut -d'"' -f4 <<<"$out" | cksum)" "$(cksum <many)"

save_kallsyms kallsyms 0x1c400000
resolve --kallsyms kallsyms "$(moved 0x1c400000 "$NESTED")" "$FRAME"
expect_frames "--kallsyms: an address of another boot" "$NESTED" "$NESTED"
expect_json "is given back as it came" 'select(input_line_number == 1).address' "$(moved 0x1c400000 "$NESTED")"
printf 'ffffffffc0001000 t bpf_prog_6deef7357e7b4530_count\t[bpf]\n' | cat kallsyms - >with-bpf
resolve --kallsyms with-bpf 0xffffffffc0001010
expect_json "an address in a BPF program has its symbol" '[.symbol, .offset]' '["bpf_prog_6deef7357e7b4530_count",16]'
resolve "$FRAME [kernel]"
expect_frames "[kernel] is no module" "$NESTED"
resolve --kallsyms kallsyms "$NESTED"
expect_json "and the link address means nothing there" .frames '[]'
sed 's/^[0-9a-f]*/0000000000000000/' kallsyms >hidden
resolve --kallsyms hidden "$NESTED"
expect_match "a kallsyms of zeros is refused" "$status $err" '^[1-9].*(hidden|root|kptr_restrict)'
image=$(fixture vmlinux-clang-x86_64-5) save_kallsyms other-kallsyms 0x1c400000
resolve --kallsyms other-kallsyms "$(moved 0x1c400000 "$NESTED")"
expect_match "and so is that of another build" "$status $err" '^[1-9].*(other-kallsyms|another build)'

for build in pie fixed clang; do
  use_program "$(fixture server-$build)"
  mapfile -t sites < <(calls serve | cut -d' ' -f1)
  resolve "${sites[@]}"
  expect_frames "-x: server-$build" "${sites[@]}"
done
objcopy --strip-debug "$image" no-dwarf
run "$PROBE" -x ./no-dwarf --format=json --resolve "${sites[0]}"
expect_json "without DWARF, the symbol" .symbol serve
expect_contains "and a warning" "$err" "debug information"
use_program "$(fixture overloads)"
resolve "$(symbols_like '_ZN1n1W1fEi')"
expect_json "C++ is demangled" .symbol n::W::f

gcc -g "$TESTDATA/debug/holder.c" -o holder
gcc -g -O1 -shared -fPIC "$TESTDATA/debug/plugin.c" -o plugin.so
start ./holder load "$SCRATCH/plugin.so"
target=(-p "$started")
for place in holder:main plugin.so:plugin_work; do
  read_image "${place%:*}"
  base=0x$(awk -F- -v path="$SCRATCH/$image" 'index($0, path) { print $1; exit }' "/proc/$started/maps")
  resolve "$(moved "$base" "${address[${place#*:}]}")" "${place#*:}"
  expect_frames "-p: a run-time address and a name in $image" "${address[${place#*:}]}" "${address[${place#*:}]}"
done
resolve 0x10
expect_match "-p: an address that is not mapped" "$status $err" "^[1-9].*$started.*0x10"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
resolve read_file no_such_function
expect_equal "an answer and a failure have the same keys" "$(jq -c keys <<<"$out" | uniq -c | xargs)" \
  "2 [address,error,frames,image,link_address,offset,symbol]"

cp "$image" shrinking
ask_before_and_after() {
  { echo read_file && read -r -t 30 && : >shrinking && echo send_message && exec >&- && cat >/dev/null; } <answers
}
status=0
ask_before_and_after | "$PROBE" -k shrinking --resolve >answers 2>complaint || status=$?
expect_match "an image that is cut short while it is read" "$status $(<complaint)" '^251 A file was cut short'
