#!/usr/bin/env bash
# --annotate shows llvm-objdump's instructions, with frames, targets, marks and samples.
# shellcheck source=tests/cli/frames.bash
source "$(dirname "$0")/frames.bash"

annotate() { probe --format=json --annotate "$@"; }
starts() { for symbol in "$@"; do instructions "$symbol" | cut -d' ' -f1; done; }

for build in clang-arm64-5 clang-x86_64-5 gcc-arm64-5 gcc-x86_64-5; do
  use_kernel "$(fixture vmlinux-$build)"
  annotate read_file
  expect_json "$build: instructions" .address "$(starts read_file)"
  expect_json "$build: calls, with their targets and frames" "select(.instruction | test(\"^(call|bl)\")) | .target + \" \" + ($FRAMES)" \
    "$(paste -d' ' <(calls read_file | cut -d' ' -f3) <(calls read_file | cut -d' ' -f1 | llvm_frames))"
done

annotate write_file
expect_json "the cold part comes last" .address "$(starts write_file write_file.cold)"
expect_json "jumps name their targets" 'select(.instruction | startswith("j")) | .target' \
  "$({ instructions write_file && instructions write_file.cold; } | sed -n 's/^[^ ]* j.*<\(.*\)>$/\1/p')"
annotate may_create
expect_json "each function of one name" 'select(.offset == 0).address' "$(symbols_like may_create)"
annotate may_create@security/hooks.c
expect_json "or the one of a file" 'select(.offset == 0).frames[0].file' security/hooks.c
annotate scaled
expect_json "a clone" 'select(.offset == 0).address' "$(symbols_like 'scaled.constprop.*')"
annotate clear_page
expect_json "assembly" .instruction nop nop ret
annotate inner
expect_error "a function that is only inlined names its callers" 237 inlined read_file
annotate read_fil
expect_error "a slip" 237 read_file
annotate read_file:+1
expect_error "a line" 234 FUNC

probe -s "$TESTDATA/kernel" --annotate read_file
expect_contains "text: source, inlined calls and targets" "$out" "${address[read_file]} <read_file>:" \
  "fs/read.c:${line[read_first]}  emit(position);" "call <emit>" \
  "include/kernel.h:${line[inner_body]}  emit(value ^ 5);" "[inlined: inner < outer < read_file at fs/read.c:${line[read_outer]}]"
run env PATH=/nonexistent "$PROBE" "${target[@]}" --format=json --annotate read_file
expect_json "no other program is needed" .address "$(starts read_file)"

SITE=$(line_sites read.c "${line[read_last]}" | sed -n 1p)
set_kprobes "p:mine/last $(from_text "$SITE")" "p:mine/elsewhere write_file"
annotate read_file
expect_json "an installed probe is marked" 'select(.probes != []) | [.address, .probes[], .probeable]' "[\"$SITE\",\"mine:last\",true]"
expect_equal "only statements are marked as probeable" \
  "$(comm -23 <(jq -r 'select(.probeable).address' <<<"$out") <(cut -d' ' -f1 rows instances | sort -u))" ""
probe --annotate read_file
expect_match "and in text" "$(grep mine: <<<"$out")" "^ +P +\+$(printf 0x%x $((SITE - address[read_file]))) .*\(mine:last\)$"
set_kprobes
annotate handle_trap
expect_equal "nothing is probeable where the kernel refuses" "$(jq .probeable <<<"$out" | sort -u)" false

# Three samples at one call and one at the next, and some in another function, which do not count.
mapfile -t sites < <(calls read_file | cut -d' ' -f1)
HOT=${sites[0]} WARM=${sites[1]} OTHER=${address[emit]}

# expect_samples NAME [OPTION...] <SAMPLES
expect_samples() {
  cat >samples
  annotate read_file --samples samples "${@:2}"
  expect_json "samples: $1" 'select(.samples > 0) | "\(.address) \(.samples)"' "$HOT 3" "$WARM 1"
}
printf '%s\n' "$HOT" "$WARM" "$OTHER" "$HOT" "$HOT" | expect_samples "an address a line"
printf '%s\n' "$HOT 2" "$WARM" "$OTHER 50" "$HOT 1" | expect_samples "with counts"
printf '%s\r\n' $'\xef\xbb\xbfaddress,count' "$HOT,3" "" "\"$WARM\",1" | expect_samples "from a spreadsheet"
printf '%s\n' "$(moved 1 "$HOT") 3" "$WARM" | expect_samples "inside an instruction"
printf ' %s\n' "${HOT#0x}"{,,} "${WARM#0x}" "${OTHER#0x}" | expect_samples "perf script -F ip"
printf ' %s read_file\n' "${HOT#0x}"{,,} "${WARM#0x}" | expect_samples "perf script -F ip,sym"
chains() {
  for first in "$HOT" "$OTHER" "$HOT" "$WARM" "$HOT"; do printf '\n\t%16s\n\t%16s\n\t%16s\n\n' "${first#0x}" "${WARM#0x}" 47b7a0; done
}
chains | expect_samples "of a call chain, only the first counts"
chains | tail -n +2 | expect_samples "call chains without the first blank line"
{ printf '# ========\n# captured on: today\n#\n' && chains; } | expect_samples "call chains below perf's --header"
save_kallsyms kallsyms 0x1c400000
moved 0x1c400000 "$HOT"{,,} "$WARM" | expect_samples "of another boot" --kallsyms kallsyms
annotate read_file --samples samples
expect_contains "without its kallsyms, none fits, and a warning says so" "$err" "None of the 4 samples" --kallsyms

probe --annotate read_file --samples - < <(printf '%s\n' "$HOT 3" "$WARM 1")
expect_equal "text: shares by line and by instruction" "$(awk '$1 ~ /%$/ { print $1, $NF ~ /emit/ ? "call" : $2 }' <<<"$out" | sort -u)" \
  "$(printf '%s\n' "25.00% call" "25.00% fs/read.c:${line[above_first]}" "75.00% call" "75.00% fs/read.c:${line[read_first]}")"
expect_lacks "no colour in a pipe" "$out" $'\033'
printf '%s\n' "$HOT" >samples
on_terminal() { run_on_terminal PAGER= "$@" "$PROBE" -k "$image" --annotate read_file --samples samples; }
on_terminal NO_COLOR=
expect_contains "colour on a terminal" "$out" $'\033[31m100.00%'
on_terminal NO_COLOR=1
expect_lacks "unless NO_COLOR is set" "$out" $'\033'

for bad in "$HOT"{" -3"," 1.5",',"1,200"',",n/a",",",",#DIV/0!"} ,1200 oops; do
  printf '%s\n' "$WARM" "$bad" >samples
  annotate read_file --samples samples
  expect_error "the sample '${bad/$HOT/ADDRESS}' is refused" 234 "Line 2" "$bad"
done
printf '%s\n' address,count read_file,1200 "$WARM,1" >samples
annotate read_file --samples samples
expect_error "a bad first row is no heading" 234 "Line 2" read_file,1200
annotate read_file --samples /dev/null
expect_error "no samples" 234 "no samples"

use_program "$(fixture server-pie)"
annotate serve
expect_json "-x: calls through the PLT are named" 'select(.symbol == "serve" and .instruction == "call").target | sub("@.*"; "")' printf puts
EXPECTED=$(starts serve serve.cold)
objcopy --only-keep-debug "$image" "$(by_build_id debug "$(build_id_of "$image")")"
objcopy --strip-all "$image" stripped
target=(--debug-dir debug -x ./stripped)
annotate serve
expect_json "bytes from a stripped program" .address "$EXPECTED"
expect_json "and lines from its debug file" 'select(.target // "" | startswith("puts")).frames[0].line' "${line[serve_puts]}"
run "$PROBE" -x debug/.build-id/*/*.debug --annotate serve
expect_match "a debug file alone has no instructions" "$status $err" '^[1-9].*instructions of serve'

gcc -g "$TESTDATA/debug/holder.c" -o holder
start ./holder load libm.so.6
read_image holder
target=(-p "$started")
moved "0x$(head -n 1 "/proc/$started/maps" | cut -d- -f1)" "${address[main]}" >samples
annotate main --samples samples
expect_json "-p: samples are run-time addresses" 'select(.samples > 0).address' "${address[main]}"
