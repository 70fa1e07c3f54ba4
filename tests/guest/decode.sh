# shellcheck shell=bash disable=SC2154
# Traces that the running kernel writes, with KASLR on. llvm-symbolizer, in the guest, is the witness.

prepare() {
  symbolizer=$(realpath "$(command -v llvm-symbolizer)")
  bring "$symbolizer" "$(command -v perf)"
  vmlinux=$(realpath "$(vmlinux)")
  nm "$vmlinux" | awk '$2 ~ /[tTW]/ { print $3, $1 }' >kernel.symbols
  nm "$(find "${vmlinux%/boot/*}" -name tun.ko)" | awk '$2 ~ /[tT]/ { print $3, $1 }' >tun.symbols
  gcc -O1 -o tun_reader "$repository/testdata/live/tun_reader.c"
  remember symbolizer
}

# llvm_frames FILE <ADDRESSES: "FUNCTION BASENAME:LINE" for each frame.
llvm_frames() {
  "$symbolizer" --obj="$1" --functions=short --basenames --output-style=GNU | sed 's/ (discriminator.*//' | paste -d' ' - -
}

# calls_in SYMBOLS <TRACE: for each frame, an address inside the call.
calls_in() {
  local symbol offset
  sed -n 's/^.* \([^ ]*\)+\(0x[0-9a-f]*\)\/.*/\1 \2/p' | while read -r symbol offset; do
    printf '0x%x\n' $((0x$(grep -m1 "^$symbol " "$1" | cut -d' ' -f2) + offset - 1))
  done
}

# The same form, from the last attempt's text.
shown_frames() { sed -n 's/^ *\([^ ]*\) at \([^ ]*\/\)\{0,1\}\([^ ]*:[0-9]*\)\( (inlined)\)\{0,1\}$/\1 \3/p' <<<"$out"; }

# Frames of C functions that the unwinder is sure of; llvm-symbolizer names no assembly function.
sure_frames() { grep '+0x.*/0x' "$1" | grep -v -e ' ? ' -e entry_SYSCALL; }

test_sysrq() {
  dmesg -c >/dev/null
  echo l >/proc/sysrq-trigger
  dmesg >sysrq.txt
  attempt probe --decode sysrq.txt
  check_equal "sysrq-l: every line is kept" "$status $(grep -v '^        ' <<<"$out")" "0 $(<sysrq.txt)"
  sed -n '/Call Trace/,/<\/TASK>/p; /<\/TASK>/q' sysrq.txt >first.txt
  sure_frames first.txt >sure.txt
  attempt probe --decode sure.txt
  check_equal "sysrq-l: each frame is its call" "$(shown_frames)" "$(calls_in kernel.symbols <sure.txt | llvm_frames "$vmlinux")"
  sed "s/ $(uname -r) / 5.10.0-9-amd64 /" sysrq.txt >other.txt
  attempt probe --decode other.txt
  check_match "another release is refused" "$status $(shown_frames) $err" '^[1-9][0-9]*  .*5\.10\.0-9-amd64'
}

test_module() {
  local reader
  ./tun_reader &
  reader=$!
  for _ in {1..100}; do
    cat "/proc/$reader/stack" >stack.txt
    if grep -qF '[tun]' stack.txt && grep -qF vfs_read stack.txt; then break; else sleep 0.1; fi
  done
  check_contains "a task sleeps in the module" "$(<stack.txt)" '[tun]'
  kill "$reader"
  sure_frames stack.txt >sure.txt
  attempt probe --decode sure.txt
  check_equal "/proc/PID/stack: frames of a module and of the kernel" "$(shown_frames)" "$(
    grep -F '[tun]' sure.txt | calls_in tun.symbols | llvm_frames "$tun"
    grep -vF '[tun]' sure.txt | calls_in kernel.symbols | llvm_frames "$vmlinux"
  )"
}

# test_runtime_address SYMBOL FILE SYMBOLS [OPTION...]
test_runtime_address() {
  local address
  address=$(printf 0x%x $((0x$(grep -m1 -w "$1" /proc/kallsyms | cut -d' ' -f1) + 9)))
  attempt probe --resolve "$address"
  check_equal "the run-time address of $1" "$(shown_frames)" "$(calls_in "$3" <<<" $1+0xa/" | llvm_frames "$2")"
  attempt probe "${@:4}" --annotate "$1" --samples - <<<"$address"
  check_match "is a sample in $1" "$(grep -F '100.00%' <<<"$out")" ' \+0x[5-9] '
}

# test_samples NAME [PERF_OPTION...]: perf's own attribution of the same samples is the witness.
test_samples() {
  local count symbol
  perf record -q -B -N -e cpu-clock:k -F 200 "${@:2}" -o perf.data -- dd if=/dev/urandom of=/dev/null bs=1M count=10 2>/dev/null
  perf script -i perf.data -F ip >samples.txt
  perf script -i perf.data -G -F ip,sym | awk '{ print $2 }' | sort | uniq -c | sort -rn >counts.txt
  read -r count symbol <counts.txt
  attempt probe --annotate "$symbol" --samples samples.txt
  check_match "perf script -F ip, $1" "$(head -n 1 <<<"$out")" "<$symbol>: $count samples?$"
}

run() {
  vmlinux=/usr/lib/debug/boot/vmlinux-$(uname -r)
  tun=$(find /usr/lib/debug/lib/modules -name tun.ko)
  load_tun
  test_sysrq
  test_module
  test_runtime_address vfs_read "$vmlinux" kernel.symbols
  test_runtime_address tun_chr_open "$tun" tun.symbols -m tun
  test_samples "without call chains"
  test_samples "with call chains" -g
}
