# shellcheck shell=bash disable=SC2154
# Kernel stacks have each caller, with any unwinder and at any instruction, and --slower-than follows them down. The
# kernel's source is the witness of who calls whom.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

# Prints a --trace for the first instructions of vfs_read, and for those that lead up to each way out. The kernel patches
# a NOP, and does not step what authenticates.
list_edges() {
  llvm-objdump -d --no-show-raw-insn --disassemble-symbols=vfs_read "$(vmlinux)" 2>/dev/null | gawk '
    /^[0-9a-f]+: / { place[++count] = strtonum("0x" substr($1, 9, 8)); mnemonic[count] = $2 }
    /^[0-9a-f]+: / && count <= 7 { wanted[count] }
    $2 ~ /^ret/ || /return_thunk/ { for (back = 0; back < 4; back++) wanted[count - back] }
    END { for (number in wanted) if (mnemonic[number] !~ /^(nop|hint|aut)/) print "--trace=vfs_read+" place[number] - place[1] }' | sort -t+ -k2n
}

prepare() {
  compile gcc -static -o reader "$repository/testdata/sites/reader.c"
  list_edges >edges
  allow_seconds 240
}

# callers: for each stack in $out that has vfs_read, the frame that follows it.
callers() { functions | grep -oE '\bvfs_read [^ ]+' | cut -d' ' -f2 | sort | uniq -c | xargs; }

test_probes() {
  # Tail calls and inlining decide which of these is next.
  local edges dispatcher='(__do_sys_read|do_syscall_x64) '
  attempt probe --trace vfs_read --stack -- ./reader
  check_match "at a function's entry" "$(callers)" '^[0-9]+ ksys_read$'
  mapfile -t edges <edges
  attempt probe "${edges[@]}" --if 'current->comm == "reader"' --stack -- ./reader
  # ORC cannot unwind from a probe that the kernel has turned into a jump, and the stack then says so.
  check_equal "in its prologue and epilogue" "$(callers | cut -d' ' -f1,2)" \
    "$(($(grep -c '^    vfs_read ' <<<"$out") - $(grep -c 'cannot unwind' <<<"$out" || true))) ksys_read"
  check_at_least "which were passed" "$(callers | cut -d' ' -f1)" 6
  check_equal "and no caller is there twice" "$(functions | grep -c 'ksys_read ksys_read' || true)" 0
  attempt probe --trace vfs_read%return --stack -- ./reader
  check_match "at a return probe" "$(functions)" "^ksys_read $dispatcher"
  attempt probe --why vfs_read --stack -- ./reader
  check_match "with --why" "$(functions)" "^(vfs_read )?ksys_read $dispatcher"
}

# chain: the functions of the first call in $out.
chain() { head -n 1 <<<"$out" | sed 's/.*"chain"://' | grep -o '{"function":"[^"]*","[a-z_]*"' | grep -v '"file"$' | cut -d'"' -f4 | xargs; }

test_slow_calls() {
  attempt probe --format=json --why read --slower-than 300ms -- ./reader pipe
  check_match "a wait is followed down to its function" "$(chain)" 'vfs_read (anon_)?pipe_read$'
  attempt probe --format=json --why vfs_read --slower-than 20ms --record zeros.recording -- ./reader zeros
  check_match "time in a function without a frame has its caller" "$(chain)" '^vfs_read read_zero (rep_stos_alternative|__arch_clear_user)$'
  attempt probe --format=json --report zeros.recording
  check_match "also in a recording" "$(chain)" '^vfs_read read_zero (rep_stos_alternative|__arch_clear_user)$'
}

run() {
  test_probes
  test_slow_calls
}
