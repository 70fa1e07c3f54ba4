#!/usr/bin/env bash
# The evidence that refusals rest on, in Debian's kernels: the boot image's code, and the kernel's emulation of branches.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

skipped_by() { { "$PROBE" --format=json -k "$@" 2>/dev/null || true; } | jq -r 'select(.skipped) | [.address, .skipped] | @tsv'; }

for kernel in 6.12-amd64 6.12-arm64; do
  use_debian $kernel
  rm -rf split && mkdir split
  if [[ $kernel == *-arm64 ]]; then tools=aarch64-linux-gnu-; else tools=''; fi
  "${tools}objcopy" --only-keep-debug "$image" split/vmlinux
  cp "$folder/vmlinuz" split
  mapfile -t specs < <(llvm-objdump -d --no-show-raw-insn --disassemble-symbols=kfree "$image" 2>/dev/null |
    awk '/^[0-9a-f]+: / { print "--definition=site" NR "=0x" substr($1, 1, 16) }')
  specs+=(-D start_kernel -D sched_clock_cpu)
  whole=$(skipped_by "$image" "${specs[@]}")
  expect_contains "$kernel: the sample has refusals of several kinds" "$whole" "init text" notrace "jump label"
  expect_equal "$kernel: a debug file without code gets them from the boot image" "$(skipped_by split/vmlinux "${specs[@]}")" "$whole"
done
rm -r split

# instruction FUNCTION REGEX: the address of its first instruction that matches.
instruction() {
  llvm-objdump -d --no-show-raw-insn --disassemble-symbols="$1" "$image" 2>/dev/null | awk -v wanted="$2" '$2 ~ wanted && !seen++ { print "0x" $1 }' | tr -d :
}

# The release is changed to one that had the fault, so that only the code can clear the kernel.
for kernel in 6.1-amd64 7.3-amd64 6.12-amd64; do
  use_debian $kernel
  objcopy --strip-debug "$image" vmlinux
  while IFS=: read -r offset _; do set_bytes vmlinux $((offset + 14)) 1 $((0x35)); done < <(grep -aob 'Linux version [0-9]' vmlinux)
  branch=$(instruction do_tcp_setsockopt '^j(le|g)$')
  run "$PROBE" -k vmlinux -D "$branch"
  expect_match "$kernel: its code shows that it has the fix for jle and jg" "$status $out" '^0 p:'
done
# The fix made an `or` of an `and`. Their opcodes differ by 0x18.
offset=$(file_offset vmlinux "$(instruction kprobe_emulate_jcc '^orq$')")
set_bytes vmlinux $((offset + 1)) 1 $(($(od -An -tu1 -j $((offset + 1)) -N1 vmlinux) + 0x18))
expect_equal "with that undone, they are refused" "$(skipped_by vmlinux -D "$branch")" "$branch"$'\tsigned branch'
