#!/usr/bin/env bash
# -D prints tracefs lines, JSON or bootconfig, and installs nothing.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"

set_kprobes "p:probe/read_file _text+64"
probe -D read_file -D "write_file%return \$retval"
expect_out "offline, symbols are written, and installed names do not count" \
  "p:probe/read_file read_file+0" "r:probe/write_file__return write_file+0 \$retval"
expect_equal "nothing is written or said" "$(kprobes):$err" "p:probe/read_file _text+64:"
probe --format=perf -D write_file%return
expect_out "perf counts a return probe from _text" "r:probe/write_file__return $(from_text "${address[write_file]}")"

probe -D missing -D read_file -D read_file:+99
expect_error "no definition unless all specs resolve" 237 "'missing'" "'read_file:+99'"

mapfile -t many < <(seq -f '--definition=e%g=read_file' 300)
probe "${many[@]}"
expect_equal "there is no limit of 127 specs" "$status $(wc -l <<<"$out")" "0 300"

probe --format=json -D mine:e=read_file:+1
expect_json "the keys of a definition" '[.version, .build_id, .spec, .group, .event, .address, .definition] | join("|")' \
  "1|$(build_id_of "$image")|mine:e=read_file:+1|mine|e|${address[read_file]}|p:mine/e read_file+0"
expect_json "and its frames" '.frames[] | [.function, .file, .line, .inlined]' \
  "[\"read_file\",\"fs/read.c\",${line[read_first]},false]"
probe --format=json -D count_boot
expect_json "skipped sites have a reason in place of a definition" '"\(.frames[-1].function) \(has("definition")) \(.skipped)"' \
  "resume true null" "handle_trap false blacklisted" "start_kernel false init text"
probe --format=json -D start_kernel
expect_status "no site is left" 237
expect_json "but the skipped one is listed" .address "${address[start_kernel]}"
probe --format=json -D read_file -D missing
expect_error "errors stay on stderr" 237 missing

mapfile -t copies < <(entries_of above)
probe --bootconfig -D 'above %di' -D read_file%return
expect_out "--bootconfig" \
  "ftrace.event.kprobes.above.probe = 'read_file+$((copies[0] - address[read_file])) %di', 'write_file+$((copies[1] - address[write_file])) %di'" \
  "ftrace.event.kprobes.read_file__return.probe = 'read_file+0%return'"
probe --bootconfig -D read_file -D missing
expect_error "--bootconfig prints all or nothing too" 237 missing
run "$PROBE" --bootconfig -x "$(fixture server-pie)" -D serve
expect_error "--bootconfig has no uprobes" 234 uprobes

run bash -c '"$@" >/dev/full' - "$PROBE" -k "$image" -D read_file
expect_match "a full disk is an error" "$status $err" '^[1-9][0-9]* .+'

# expect_bad_image NAME FILE TEXT
expect_bad_image() {
  run "$PROBE" -k "$2" -D read_file
  expect_match "$1" "$status:$out:$err" "^(1[6-9]|2[0-9])[0-9]::.*$3"
}
head -c 2000 "$image" >short
: >empty
expect_bad_image "an image that does not exist" missing missing
expect_bad_image "an image that is text" "$TRACEFS_PATH/README" "not an ELF file"
expect_bad_image "an empty image" empty empty
expect_bad_image "a cut image" short short
expect_bad_image "a folder" "$HOME" "$HOME"
