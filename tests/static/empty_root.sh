#!/usr/bin/env bash
# The static build needs no other file, and says what it has to do without.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

mkdir root
cp "$BUILD/static/probe" root
cp "$(fixture vmlinux-gcc-x86_64-5)" root/vmlinux
cp "$(fixture vmlinux-gcc-arm64-5)" root/arm64
objcopy --strip-debug "$(fixture server-pie)" root/stripped
alone() { run unshare -r chroot root /probe "$@"; }

size=$(stat -c %s root/probe)
echo "# build/static/probe has $size bytes"
expect_equal "it is under 15 MB" "$((size < 15000000))" 1
alone -k /vmlinux -D read_file
expect_out "it resolves a function in an empty root" "p:probe/read_file read_file+0"
alone -k /vmlinux -D 'read_file:+1 count'
expect_match "and a line with a variable" "$status $out" '^0 p:probe/read_file_L1 read_file\+[0-9]+ count=%'
alone -k /vmlinux --annotate read_file
expect_contains "it disassembles x86-64" "$out" ret
alone -k /arm64 --annotate read_file
expect_contains "it says that it cannot disassemble arm64" "$err" "static build"
DEBUGINFOD_URLS=http://127.0.0.1:1 alone -x /stripped -D main:+1
expect_contains "and that it cannot download" "$err" "static build"
