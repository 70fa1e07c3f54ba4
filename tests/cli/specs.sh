#!/usr/bin/env bash
# Each form of spec gives the addresses that nm, readelf and llvm-dwarfdump give, with every toolchain.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

# expect_line NAME FUNCTION BASENAME MARKER: FUNCTION:+N has the marked line's sites.
expect_line() { expect_sites "$1" "$2:+$(below "$4" "$2")" "$(line_sites "$3" "${line[$4]}")"; }

check_functions() {
  expect_sites "$1: a function is its symbol" read_file "${address[read_file]}"
  expect_sites "$1: a return probe" read_file%return "${address[read_file]}"
  expect_sites "$1: a glob" '*_file' "$(symbols_like '.*_file')"
  expect_sites "$1: each copy of an inline" above "$(entries_of above)"
  expect_sites "$1: a nested inline, in two units" inner "$(entries_of inner)"
  expect_sites "$1: --in picks one caller" inner "$(entries_of inner | within security_create)" --in 'security_*'
  expect_sites "$1: --in sees inlined callers" inner "$(entries_of inner)" --in outer
  expect_sites "$1: two functions of one name" may_create "$(symbols_like may_create)"
  expect_sites "$1: a clone" depth_of "$(symbols_like 'depth_of(\\..*)?')"
  expect_sites "$1: no cold part is an entry" write_file "${address[write_file]}"
  expect_sites "$1: assembly" clear_page "${address[clear_page]}"
}

check_lines() {
  expect_line "$1: a line" read_file read.c read_last
  expect_line "$1: a line that only calls an inline" read_file read.c read_above
  expect_line "$1: in an inline above its caller" above read.c above_second
  expect_line "$1: in an inline below its caller" below read.c below_second
  expect_line "$1: in a cold branch" write_file read.c write_cold
  expect_line "$1: in a split part" release namei.c release_slow
  expect_line "$1: in a clone" scaled namei.c scaled_first
  expect_sites "$1: a header's line" "kernel.h:${line[inner_body]}" "$(line_sites kernel.h "${line[inner_body]}")"
  expect_sites "$1: a line of assembly" "clear.S:${line[clear_second]}" "$(line_sites clear.S "${line[clear_second]}")"
  expect_sites "$1: @FILE picks a function" may_create:+1@security/hooks.c \
    "$(line_sites hooks.c "${line[other_may_create_first]}")"
}

# Each statement address is listed as the event at_ADDRESS, and its point read as a spec.
check_round_trip() {
  local one location site specs=() wanted=() found=() padding=0
  # GCC's DWARF entry is after the two NOPs, and an entry is probed at its symbol.
  [[ $1 != gcc-arm64-* ]] || padding=8
  while read -r one; do
    ((one >= address[__kprobes_text_start])) || wanted+=("$one")
  done < <(cut -d' ' -f1 rows | sort -u)
  for one in "${wanted[@]}"; do echo "p:t/at_$one $one"; done >"$TRACEFS_PATH/kprobe_events"
  probe -l
  expect_lacks "$1: no point has a negative line" "$out" :-
  mapfile -t specs < <(sed -E 's/^ *t:([^ ]*) *\(on (.*)\)$/--definition=\1=\2/' <<<"$out")
  probe -q "${specs[@]}"
  while read -r one location; do
    one=${one#*/at_} site=$((${address[${location%+*}]} + ${location##*+}))
    if ((one == site)) || { ((one == site + padding)) && grep -q "^$(printf '0x%x' $site) " symbols; }; then
      found+=("$one")
    fi
  done <<<"$out"
  expect_equal "$1: each point leads back to its address" "$(printf '%s\n' "${found[@]}" | sort -u | xargs)" "${wanted[*]}"
}

for toolchain in {gcc,clang}-{x86_64,arm64}-{5,4}; do
  use_kernel "$(fixture "vmlinux-$toolchain")"
  check_functions "$toolchain"
  check_lines "$toolchain"
  check_round_trip "$toolchain"
done
