#!/usr/bin/env bash
# -V lists variables and -F functions.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
names() { awk -F '\t' '$1 $2 == "" { print $4 }' <<<"$out" | sort | xargs; }

probe -V send_message
expect_out "perf's layout, sorted by type" "Available variables at send_message" $'\t@<send_message+0>' \
  $'\t\tchar*\ttext' $'\t\tint\tlength' $'\t\tlong unsigned int\tflags' $'\t\tstruct socket*\tsocket'
probe -V "send_message:+$(below send_total send_message)"
expect_contains "a local, once it has a value" "$out" $'long int\ttotal'
probe -V above
expect_equal "a block for each site" "$(addresses_in "$(sed -n 's/.*@<\(.*\)>/site \1/p' <<<"$out")")" "$(entries_of above)"
probe -V read_file -V write_file
expect_equal "-V accumulates" "$(names)" "count count position"
probe -V send_message --filter '*t'
expect_equal "--filter" "$(names)" "socket text"
probe -V send_message --externs
expect_equal "--externs adds the file's variables" "$(names)" "flags last_error length packets_sent socket text"
probe -V _private_helper
expect_contains "no variable" "$out" $'\t\t(No matched variables)'
probe -V send_message --range --externs
expect_match "--range marks what is live" "$out" $'\\[VAL\\]\tint\tlength\t@<send_message\\+\\[0-[0-9]+'
expect_contains "what comes later, and what is external" "$out" $'[INV]\tlong int\ttotal\t@<' $'[EXT]\tlong int\tpackets_sent'
probe -V send_message --range --filter length
expect_equal "--filter sees only the name, also with --range" "$(grep -c '\[VAL\]' <<<"$out")" 1
probe --format=json -V read_file
expect_json JSON '[.address, (.variables[] | select(.available) | .name)] | sort | join(" ")' "${address[read_file]} count position"
probe -V missing
expect_match "an unknown function" "$status:$out:$err" '^2[0-9][0-9]::.*missing.*Error: Failed to show vars\.'

functions() { readelf -sW "$image" | awk -v pattern="$1" '$4 == "FUNC" && $7 != "UND" && $8 ~ pattern { print $8 }' | sort -u; }
probe -F
expect_out "-F hides names that start with _" "$(functions '^[^_]')"
probe -F '_p*'
expect_out "unless asked" _private_helper
probe -F '*_file' -F 'dep*'
expect_out "filters add up" "$(functions '_file$|^dep')"
probe -F --filter 'rel*'
expect_out "--filter narrows" "$(functions ^rel)"
probe -F nothing
expect_out "no match is no error"
probe --format=json -F resume
expect_json "-F in JSON" .function resume

for name in libversions.so lto overloads; do
  use_program "$(fixture $name)"
  probe -F '*'
  define_each <<<"$out"
  expect_status "each name of $name resolves" 0
done
probe -F 'n::*'
expect_contains "C++ names are demangled" "$out" n::W::f
probe --no-demangle -F '_Z*'
expect_out "unless --no-demangle" "$(functions ^_Z)"
run "$PROBE" -F 'mai*' -x "$image"
expect_out "the target may follow -F" main
