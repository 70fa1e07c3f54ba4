#!/usr/bin/env bash
# Inputs from real use on which perf fails, or probes the wrong place.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

use_debian 6.12-amd64

# tun.ko has the kernel's types, and is read in a fraction of the time.
bit=$(llvm-dwarfdump --name=sk_kern_sock "$(debug_module tun)" | awk -F '[()]' '/data_bit_offset/ && !seen++ { print $2 }')
expect_fetch "a DWARF 5 bitfield" "tcp_sendmsg sk->sk_kern_sock" "sk_kern_sock=+$((bit / 8))(%di):b1@$((bit % 8))/8"

# fs/namei.c's is inlined and has `child`; SELinux's does not.
SPEC=may_create:$(line_in fs/namei.c may_create child-\>d_inode)
probe -D "$SPEC"
expect_contains "one name, two functions" "$err" @fs/namei.c @security/selinux/hooks.c
probe "$SPEC child"
expect_error "a variable that one of them lacks" 254 child may_create --allow-missing
expect_equal "leaves nothing installed" "$(kprobes)" ""
probe -D "$SPEC@fs/namei.c"
expect_lines "@FILE gives perf's sites" "$(locations "$out")" \
  "$(locations "$(perf probe -k "$image" -D "$SPEC@fs/namei.c" 2>/dev/null)")"
probe --allow-missing "$SPEC child"
expect_contains "--allow-missing marks the site" "$(kprobes)" 'child=\0xdeade12d' child=%

# The out-of-line copy is notrace, and the line is in no other.
n=$(line_in fs/open.c build_open_flags 'how->mode != 0')
probe -D "build_open_flags:$n"
expect_match "a line that the kernel would refuse" "$status $err" '^2[0-9][0-9] .*notrace.*nearest lines'
probe -s "$sources" -L build_open_flags
expect_lacks "is not offered by -L" "$(numbered | sed 's/[0-9]\+/<&>/g')" "<$n>"
read -ra specs <<<"$(numbered)"
probe -s "$sources" "${specs[@]/#/-Dbuild_open_flags:+}"
expect_status "and each line that is offered resolves" 0

probe -D "vfs_read jiffies"
expect_match "a global that only the linker defines" "$out" ' jiffies=@jiffies(_64)?\+0:x64$'

probe -D start_kernel
expect_error "init code" 237 "start_kernel is out of .text, skip it."
probe -D do_int3
expect_error "the blacklist" 237 "do_int3 is blacklisted function, skip it."
probe -D vfs_raed
expect_error "a misspelt name" 237 vfs_read
probe -D sys_openat
expect_error "a system call by its old name" 237 __x64_sys_openat
probe -D kmalloc
expect_error "a macro around a function" 237 kmalloc_noprof
probe -D "vfs_read file->f_mod"
expect_match "a misspelt member" "$status $err" '^2[0-9][0-9] .*f_mode'

use_debian 6.1-amd64
read -r start inside < <(objdump -d --no-show-raw-insn --disassemble=__handle_sysrq.cold "$image" |
  awk -F '[: ]' '/^ffff.*:\t/ && ++n % 10 == 1 && n < 20 { printf "0x%s ", $1 } END { print "" }')
offset=$((inside - start))
probe -D "__handle_sysrq.cold+$(printf '0x%x' $offset)"
expect_out "an offset in a cold part is one place" "p:probe/__handle_sysrq __handle_sysrq.cold+$offset"

probe -V '*'
expect_error "-V of everything is refused" 222 "at most 2000"
probe --annotate '*'
expect_error "and so is --annotate" 222 "at most 2000"
set_kprobes
# shellcheck disable=SC2016
probe --add 'vfs_read $arg*'
# shellcheck disable=SC2016
expect_equal "the kernel looks \$arg* up by the probe's symbol" "$(kprobes)" 'p:probe/vfs_read vfs_read+0 $arg*'

# Without CONFIG_KALLSYMS_ALL, kallsyms has only what lies between _stext and _etext.
use_debian 6.1-arm64
set_kprobes
probe --add vfs_read
read -r start entry < <(nm -n "$image" | awk '$3 == "_stext" || $3 == "vfs_read" { printf "0x%s ", $1 } END { print "" }')
expect_equal "a kernel whose kallsyms lacks _text" "$(kprobes)" "p:probe/vfs_read _stext+$((entry - start))"

# An interpreter of threaded code has a jump table after each case.
use_debian 6.12-arm64
probe -L ___bpf_prog_run:0-5
before=${EPOCHREALTIME/./}
probe -s "$sources" -L ___bpf_prog_run:0-5
expect_equal "the lines of BPF's interpreter are listed within a second or two" \
  "$status $((${EPOCHREALTIME/./} - before < 2000000))" "0 1"
