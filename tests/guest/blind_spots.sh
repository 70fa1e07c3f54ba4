# shellcheck shell=bash disable=SC2154,SC2016
# A trace sees what it was asked for or says what it cannot see, and it ends when it should.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local sources=$repository/testdata/trace
  compile gcc -o subject "$sources/subject.c"
  compile gcc -pthread -o sleepers "$sources/sleepers.c"
  compile gcc -shared -fPIC -o refuse_modules.so "$sources/refuse_modules.c"
  bring "$sources/subject.c"
  use_two_cpus
  allow_seconds 120
}

summary() { grep -o '^[0-9]* [a-z ]*, [0-9]* lost\(, [0-9]* missed\)\?' <<<"$err" | sed 's/, 0 missed//'; }

# without FOLDER... -- COMMAND...: run the command with those folders empty.
without() {
  unshare -m bash -c 'while [[ $1 != -- ]]; do mount -t tmpfs none "$1"; shift; done; shift; exec "$@"' _ "$@"
}

test_many_calls_at_once() {
  # On one CPU, since an emulated one can be held up for long while it has the ring buffer's lock.
  local sleepers=(taskset 1 ./sleepers 300 2)
  ./sleepers 40 600 &
  attempt probe --time hrtimer_nanosleep -- "${sleepers[@]}"
  check_equal "--time has 300 calls at once, beside 40 of other tasks" "$(summary)" "300 timed calls, 0 lost"
  attempt probe --why hrtimer_nanosleep --returns 0 -- "${sleepers[@]}"
  check_equal "so has --why" "$(summary)" "300 matching calls, 0 lost"
  attempt probe --trace hrtimer_nanosleep%return -- "${sleepers[@]}"
  check_equal "and so has %return" "$(summary)" "300 hits, 0 lost"
  kill $!
}

test_without_dwarf() {
  mkdir -p full/inner
  attempt without /usr/lib/debug -- probe --trace 'vfs_rmdir%return $retval' --if 'retval == -ENOTEMPTY' -- rmdir full
  check_equal "a return value of unknown type equals an errno" "$(summary)" "1 hit, 0 lost"
  load_tun
  cp /usr/lib/debug/lib/modules/*/kernel/drivers/net/tun.ko .
  attempt without /usr/lib/debug -- probe --debug-dir . --trace kfree_skb -- true
  check_match "an inline function that is found in a module alone says what is missing" "$status $err" \
    '^0 .*copies in the kernel.* are missed'
}

test_nested_namespaces() {
  cat >outer <<'END'
unshare -pf ./subject ticks 5 &
until pid=$(pidof subject); do sleep 0.1; done
echo "$pid"
probe -p "$pid" --trace step --max-hits 3 --duration 20 --count-by pid
END
  attempt unshare -pf --mount-proc bash outer
  check_match "-p sees into a nested PID namespace, with our own ids" "$(xargs <<<"$out")" "^[0-9]+ 3 pid=${out%%$'\n'*}\$"
}

test_images_that_change() {
  load_tun
  start_tracer -m tun --trace tun_chr_open
  rmmod tun && load_tun
  wait_until grep -q unloaded tracer.err || true
  end_tracer INT
  check_match "a module that is reloaded is owned up to" "$err" 'tun was unloaded.*Others were out of sight'
  cp subject replaced
  start_tracer -x ./replaced --trace step
  cp subject new && mv new replaced
  end_tracer INT
  check_match "so is a file that is replaced" "$err" 'replaced was replaced.*Others were out of sight'
}

test_a_kernel_that_refuses_module_names() {
  counts_its_misses || { skip "an event source that refuses module:symbol" "on this kernel it is not asked" && return; }
  load_tun
  attempt env LD_PRELOAD="$PWD/refuse_modules.so" probe -m tun --trace tun_chr_open -- sh -c ': </dev/net/tun'
  check_equal "where perf's event source refuses module:symbol, tracefs is used" "$(ls refused) $(summary)" "refused 1 hit, 0 lost"
}

# A reader that takes nothing, of a pipe that is full.
stalled() {
  rm -f pipe && mkfifo pipe
  exec 7<>pipe
  head -c 65536 /dev/zero >pipe
}

test_output_that_fails() {
  local ticker
  ./subject ticks 1 &
  ticker=$!
  attempt timeout -s KILL 30 sh -c 'exec probe -x ./subject --trace step >/dev/full'
  check_match "a full disk ends the trace" "$status $err" '^251 .*could not be written: No space left'
  stalled
  attempt timeout -s KILL 30 sh -c 'exec probe -x ./subject --trace step --duration 1 >pipe'
  check_match "--duration holds although the reader stalls" "$status $err" '^251 .*stopped reading'
  attempt timeout -s KILL 30 sh -c 'probe -x ./subject --trace step >pipe 2>&1 & sleep 4; kill $!; wait $!'
  check_equal "and so does SIGTERM, with messages in the same pipe" "$status" 251
  exec 7>&-
  kill $ticker
}

# The frame below an interrupt's entry is where the task was, which may be a function's first instruction.
test_interrupted_frames() {
  dd if=/dev/zero of=/dev/null bs=1 &
  attempt probe --trace hrtimer_interrupt --stack --max-hits 400
  kill $!
  check_at_least "interrupts strike in the kernel" "$(grep -A1 asm_sysvec_apic_timer <<<"$out" | grep -v asm_sysvec | grep -c '\[kernel\]')" 50
  check_equal "and never in the padding before a function" "$(grep -c __pfx_ <<<"$out")" 0
}

test_points() {
  attempt probe -x ./subject --trace 'step;*' --count-by point -- ./subject steps
  check_at_least "--count-by point has a row for each line" "$(grep -c ' 10 *point=step:+\?[0-9]' <<<"$out")" 2
  attempt probe -x ./subject --trace 'step;*' -- ./subject steps
  check_equal "each hit of such an event says where it was" "$(grep -vc ' (step[:@].*)$' <<<"$out")" 0
}

test_triggers() {
  local trigger=$tracefs/events/probe/held/trigger
  probe -q --add 'held=vfs_rmdir dentry'
  echo 'hist:keys=dentry if dentry != 1' >"$trigger"
  attempt probe -d held
  bash -c "$(sed -n 's/^ *It has a trigger: //p' <<<"$err")" || true
  check_equal "the remedy for a hist trigger works" "$status $(grep -c ^hist "$trigger")" "240 0"
  echo 'hist:keys=dentry' >"$trigger"
  echo 1 >"$tracefs/events/probe/held/enable"
  attempt probe -f -d held
  check_equal "-f deletes an event with a trigger that is enabled too" "$status $(installed)" "0 "
}

test_generated_code() {
  local address name
  echo 1 >/proc/sys/net/core/bpf_jit_kallsyms
  start_tracer --trace vfs_rmdir
  read -r address _ name _ < <(grep 'bpf_prog_.*\[bpf\]' /proc/kallsyms)
  attempt probe --resolve "$(printf '0x%x' $((0x$address + 5)))"
  check_contains "an address in a BPF program has its symbol" "$status $out" "$name"
  end_tracer INT
}

run() {
  for test in many_calls_at_once without_dwarf nested_namespaces images_that_change a_kernel_that_refuses_module_names \
    output_that_fails interrupted_frames points triggers generated_code; do
    "test_$test"
  done
  check_equal "no probe is left" "$(installed)$(cat /sys/kernel/debug/kprobes/list)" ""
}
