#!/usr/bin/env bash
# Go's names with dots, functions that the linker folded, and a line that clang makes no statement of.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

image=$(fixture scale) target=(-x "$image")
probe -D main.scale -D main.fill
expect_equal "Go: each event has its function's whole name" "$(cut -d' ' -f1 <<<"$out" | xargs)" "p:probe_scale/main_scale p:probe_scale/main_fill"
body=$image:$(line_offset "$image" scale.go 7)
for spec in main.scale:3 main.scale:+3 scale.go:7; do
  probe -D $spec
  expect_contains "Go: $spec" "$out" "$body"
done
probe -L main.scale
expect_contains "Go: -L" "$out" "fill(&steps, value)"
probe -D 'main.scale:3 steps[0]'
# Go 1.24 gives the array no location, and then any fetch would be made up.
if [[ $(llvm-dwarfdump --name=main.scale --show-children "$image" | sed -n '/("steps")/,/^$/p') == *DW_OP_fbreg* ]]; then
  expect_match "Go: a local on the stack" "$out" 'steps=\+[0-9]+\(%sp\):s64$'
else
  expect_match "Go: a local without a location is refused" "$status '$out' $err" "^[1-9][0-9]* '' .*steps"
fi
probe -D 'main.scale:3 factor'
expect_match "Go: a parameter that the call has moved to the stack" "$out" 'factor=\+[0-9]+\(%sp\):s64$'

image=$(fixture folded) target=(-x "$image")
expect_equal "the linker has folded two functions" "$(symbol_offset "$image" area)" "$(symbol_offset "$image" price)"
for spec in 'area height' 'price each'; do
  probe -D "$spec"
  expect_contains "${spec% *} has its own parameter" "$out" "${spec#* }=%si:s32"
  expect_match "and a note names both" "$err" 'area.*price|price.*area'
done

image=$(fixture libsame_line.so) target=(-x "$image")
store=0x$(objdump -d "$image" | awk '/movl +\$0x7,/ { sub(":", "", $1); print $1 }')
probe -D same_line.h:6
expect_contains "clang: a line behind one of the same number has a site" "$out" ":$(file_offset "$image" "$store")"
