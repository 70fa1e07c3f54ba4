#!/usr/bin/env bash
# --cache keeps what is added, for the same build when it has no debug information.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
ID=$(build_id_of "$image")
STORE=$HOME/.debug/probeline/$ID
SPEC="read_file:$(below read_last read_file) %di"
LAST=$(line_sites read.c "${line[read_last]}")
objcopy --strip-debug "$image" no_dwarf

probe read_file
expect_equal "nothing is kept unless asked" "$(ls -A "$HOME")" ""
probe -n --cache write_file
expect_equal "nor by a dry run" "$(ls -A "$HOME")" ""
rm -rf "$HOME/.debug"

probe --cache -a "$SPEC" -a copies=above
probe --cache -f -a "$SPEC"
run "$PROBE" --cache -l
expect_equal "-l shows each spec once, under its build" "$(sort <<<"$out")" "[kernel.kallsyms] ($ID):
copies=above
$SPEC"
run "$PROBE" --cache --format=json -l copies
expect_json "-l filters, and has JSON" '[.build_id, .spec]' "[\"$ID\",\"copies=above\"]"
cp "$STORE" saved

expect_sites "with DWARF, a kept name does not win over a new spec" copies=below "$(entries_of below)"
target=(-k no_dwarf)
expect_sites "without DWARF, a kept spec resolves" "$SPEC" "$LAST"
expect_sites "and so does a kept event's name" %copies "$(entries_of above)"
probe -D mine=%copies
expect_equal "which can be renamed" "$(cut -d' ' -f1 <<<"$out" | uniq)" p:probe/mine
probe -D "${SPEC/di/si}"
expect_error "other arguments are another spec" 195 "no debug information"
objcopy --strip-debug "$(fixture vmlinux-gcc-x86_64-4)" other_build
run "$PROBE" -k other_build -D "$SPEC"
expect_error "another build gets nothing" 195 "no debug information"

sed 's/$/\r/' saved >"$STORE"
expect_sites "a file with CRLF" "$SPEC" "$LAST"
sed G saved >"$STORE"
expect_sites "a file with blank lines" "$SPEC" "$LAST"

# expect_unused NAME TEXT: the file gives no answer, and probe says why.
expect_unused() {
  probe -D "$SPEC"
  expect_error "$1" 195 "$STORE" "$2"
}
sed '1s/1/2/' saved >"$STORE"
expect_unused "a file of another version" "version 2"
run "$PROBE" -k "$image" --cache create
expect_equal "is not overwritten, and does not stop an add" "$status $(head -n 1 "$STORE")" "0 probeline-cache 2"
{ cat saved && echo rubbish; } >"$STORE"
expect_unused "a damaged file" rubbish
{ cat saved && echo 'p:a/b /no/offset'; } >"$STORE"
expect_unused "a uprobe without its offset" /no/offset
cp saved "$STORE"
chmod o+w "${STORE%/*}"
expect_unused "a folder in which another user can swap files" "another user"
run "$PROBE" --cache -x "$(fixture server-pie)" serve
expect_contains "gets no new file either" "$status $(ls "${STORE%/*}") $err" "0 $ID " "Another user can write"
chmod o-w "${STORE%/*}"
chmod o+w "$STORE"
expect_unused "a file that another user can write" "another user"
chmod o-w "$STORE"

installed=$(kprobes)
run "$PROBE" --cache -d copies
run "$PROBE" --cache -l
expect_out "-d removes from the cache" "[kernel.kallsyms] ($ID):" "$SPEC"
expect_equal "and not from the kernel" "$(kprobes)" "$installed"
run "$PROBE" --cache -d copies
expect_error "-d with no match" 254 "does not hit any event"
run "$PROBE" --cache -d '*'
run "$PROBE" --cache -l
expect_out "an empty cache lists nothing"

server=$(fixture server-pie)
run "$PROBE" --cache -x "$server" log_request
strip -g -o moved "$server"
run "$PROBE" -x ./moved -D log_request
expect_equal "a program's definition follows its build to another path" "${out#* }" \
  "$SCRATCH/moved:$(read_image "$server" && file_offset "$server" "$(entries_of log_request)")"
