# shellcheck shell=bash disable=SC2154,SC2016
# A trace counts a task's own hits, all of them; and where the kernel or another tool keeps hits from it, it says so.

# shellcheck source=tests/guest/lib/accounting.sh
source "$library/accounting.sh"

prepare() {
  local sources=$repository/testdata/accounting
  build_accounting
  gcc -w -o hold_fexit "$sources/hold_fexit.c" -lbpf
  # The other kernels need another compiler than this machine's, or have no modules.
  if [[ $kernel_name == 6.12-amd64 ]]; then
    mkdir module && cp "$sources/livepatch.c" module && echo 'obj-m := livepatch.o' >module/Kbuild
    make -s -C "$(kernel_folder headers)/build" M="$PWD/module" CONFIG_DEBUG_INFO_BTF_MODULES= modules >module/log 2>&1
  fi
  allow_seconds 120
}

hits() { sed -n 's/^\([0-9]*\) \(hit\|call\)s\?, .* lost.*/\1/p' <<<"$err"; }

test_whose_hits() {
  local writer
  while :; do echo data >written && sync; done &
  writer=$!
  attempt probe --cover nvme_irq --duration 1
  check_at_least "the disk is busy" "$(hits)" 1
  attempt probe --cover nvme_irq -- ./scenes spin
  check_equal "its interrupts are not those of the task that they hit" "$(hits)" 0
  attempt probe --trace timer:hrtimer_expire_entry -- ./scenes spin
  check_equal "nor are the clock's, at a tracepoint" "$(hits)" 0
  attempt probe --trace run_timer_softirq -- ./scenes spin
  check_equal "nor the soft interrupts that follow them" "$(hits)" 0
  kill $writer
  ip link set lo up
  attempt probe --trace icmp_rcv -- ping -c 2 -i 0.1 127.0.0.1
  check_equal "a soft interrupt that it raised itself is its own" "$(hits)" 4
  attempt probe --trace vfs_mkdir --count-by comm -- ./scenes uring
  check_match "and so are io_uring's threads" "$out" '^ *1 +comm=iou-wrk'
}

test_skipped_programs() {
  attempt probe --cover htab_map_update_elem -- ./scenes updates
  check_equal "where the kernel skips our programs, no line is said never to have run" "$(grep -c '#####' <<<"$out")" 0
  check_at_least "and the misses are counted" "$(sed -n 's/.* \([0-9]*\) missed by.*/\1/p' <<<"$err" | grep . || echo 0)" 100
  attempt probe --cover vfs_rmdir -- sh -c 'mkdir a && rmdir a'
  check_match "where it skips none, lines are" "$out$err" '#####.* 0 missed'
  attempt probe --cover vfs_read -- head -c 1 /proc/version
  check_match "also in a function that reading its counters runs" "$out$err" '#####.* 0 missed'
  echo 0 >/sys/kernel/debug/kprobes/enabled
  attempt probe --cover vfs_rmdir -- sh -c 'mkdir a && rmdir a'
  echo 1 >/sys/kernel/debug/kprobes/enabled
  check_match "kprobes that are switched off are named" "$(grep -c '#####' <<<"$out") $err" '^0 .*All kprobes are switched off'
}

# RCU frees objects in a soft interrupt, which now and then strikes while a task is in the same program.
test_tracepoint_misses() {
  local counted=0 deadline=$((SECONDS + 20))
  start_tracer --trace kmem:kmem_cache_free --if 'ptr == 1 || ptr == 2 || comm == "none"'
  while ((counted == 0 && SECONDS < deadline)); do
    find /proc/self/ /sys/devices >/dev/null 2>&1 || true
    counted=$(cat /proc/$tracer/fdinfo/* | awk '/^recursion_misses/ { sum += $2 } END { print sum + 0 }')
  done
  end_tracer INT
  ((counted != 0)) || { skip "the misses of a tracepoint" "the kernel counted none" && return; }
  check_at_least "the misses of a tracepoint are those that the kernel counted" \
    "$(sed -n 's/.* \([0-9]*\) missed by.*/\1/p' <<<"$err")" "$counted"
}

test_other_tools() {
  mkdir -p full/inner
  attempt ./hold_fexit vfs_rmdir probe --why vfs_rmdir -- rmdir full
  check_match "another tool's fexit program is named, or no obstacle" "$out$err" '= -ENOTEMPTY|It is not known.*BPF trampoline on vfs_rmdir'
  attempt ./hold_fexit vfs_rmdir probe --cover vfs_rmdir --if 'dir != NULL' -- rmdir full
  check_match "also where --cover chooses calls" "$(grep -c '#####' <<<"$out") $err" '^0 .*BPF trampoline on vfs_rmdir'
  attempt ./hold_fexit vfs_rmdir probe --steps vfs_rmdir -- rmdir full
  check_match "and for --steps" "$err" '1 matching call|BPF trampoline on vfs_rmdir'
  attempt ./hold_fexit __x64_sys_rmdir probe --why rmdir -- rmdir full
  check_contains "on a system call's function, it hides no failure" "$out" '= -ENOTEMPTY'

  [[ -f module/livepatch.ko ]] || { skip "a livepatch" "none is built for this kernel" && return; }
  insmod module/livepatch.ko
  wait_until grep -q 0 /sys/kernel/livepatch/livepatch/transition
  attempt probe --why vfs_rmdir -- rmdir full
  check_match "a livepatch is named" "$err" 'It is not known.*livepatch replaces vfs_rmdir'
  attempt probe --cover vfs_rmdir -- rmdir full
  check_match "and its function's lines are not said never to have run" "$(grep -c '#####' <<<"$out") $err" '^0 .*replaces vfs_rmdir'
  echo 0 >/sys/kernel/livepatch/livepatch/enabled
  wait_until test ! -d /sys/kernel/livepatch/livepatch
  rmmod livepatch
}

run() { for test in whose_hits skipped_programs tracepoint_misses other_tools; do "test_$test"; done; }
