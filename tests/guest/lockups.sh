# shellcheck shell=bash disable=SC2154
# Real soft lockups and RCU stalls: testdata/oops/lockups.c holds up CPU 1, and the host explains what was logged.

# shellcheck source=tests/guest/lib/oops_module.sh
source "$library/oops_module.sh"

prepare() {
  build_oops_module
  use_two_cpus
}

# starving_rcu CASE: RCU's thread is moved to the CPU that is stuck, so the report shows that thread's stack too.
starving_rcu() {
  local thread
  thread=$(pidof rcu_preempt rcu_sched)
  taskset -p 1 "$thread" >/dev/null
  taskset 1 sh -c "sleep 1.5; taskset -p 2 $thread" >/dev/null &
  provoke "$1" taskset 2
  wait
  taskset -p 1 "$thread" >/dev/null
  mv "logs/$1" "logs/starved_$1"
}

run() {
  local name settings=/sys/module/rcupdate/parameters
  load_oops_module
  echo 0 >/proc/sys/kernel/soft_watchdog
  echo 4 >$settings/rcu_cpu_stall_timeout
  for name in spin_on_lock spin_without_interrupts; do starving_rcu $name; done
  provoke spin_without_interrupts taskset 2
  echo 1 >$settings/rcu_cpu_stall_suppress
  echo 1 >/proc/sys/kernel/watchdog_thresh
  echo 1 >/proc/sys/kernel/soft_watchdog
  for name in spin_on_lock busy_loop; do provoke $name taskset 2; done
  send_home logs
}

# check_wait LOG WORDS TITLE MARK [LOCK]: the log has these words, and its first report is about the marked line.
check_wait() {
  check_match "$1: the log is of that kind" "$(<"logs/$1")" "$2"
  explain_log "$1"
  check_equal "$1: the line that waits, and on what" \
    "$(jq -rs '.[0] | "\(.title), \(.waits_at.line), \(.access // "")"' <<<"$out")" "$3, $(marked "$4"), ${5-}"
}

# as_under_kvm: a log from stdin, as if the lock's slow path had halted the CPU. An emulated guest never does that.
as_under_kvm() {
  local start size halt_size back slow_path=__pv_queued_spin_lock_slowpath
  read -r start size < <(nm -S "$(vmlinux)" | awk -v name=$slow_path '$4 == name { print $1, $2 }')
  halt_size=$(nm -S "$(vmlinux)" | awk '$4 == "kvm_wait" { print $2 }')
  back=$(objdump -d --no-show-raw-insn --start-address="0x$start" --stop-address="$(printf %#x $((0x$start + 0x$size)))" "$(vmlinux)" |
    awk 'is_behind && !found++ { print substr($1, 1, 16) } { is_behind = /call +\*/ }')
  sed -e '/Code:/d' -e "s|RIP: 0010:.*|RIP: 0010:kvm_wait+0x0/$(printf %#x "0x$halt_size")|" \
    -e "s|<TASK>|&\n $(printf '%s+%#x/%#x' $slow_path $((0x$back - 0x$start)) "0x$size")|"
}

check_unseen_waits() {
  check_wait spin_without_interrupts 'detected stalls on' 'RCU stall' 'spins unseen' '&gate->guard'
  check_wait starved_spin_without_interrupts 'detected stalls on.*kthread stack dump' 'RCU stall' 'spins unseen' '&gate->guard'
  as_under_kvm <logs/spin_on_lock >logs/halted
  check_wait halted kvm_wait 'Soft lockup' spins '&gate->guard'
}

conclude() {
  check_wait busy_loop 'soft lockup' 'Soft lockup' loops
  check_wait spin_on_lock 'soft lockup' 'Soft lockup' spins '&gate->guard'
  check_wait starved_spin_on_lock 'self-detected stall.*kthread stack dump' 'RCU stall' spins '&gate->guard'
  check_any_shape starved_spin_on_lock
  if [[ $kernel_name == *-amd64 ]]; then
    check_unseen_waits
  else
    explain_log spin_without_interrupts
    check_contains "a stack that came only after the wait is doubted" "$(jq -c .caveats <<<"$out")" 'may have moved on'
  fi

  sed -n '/NMI backtrace/,$p' logs/spin_without_interrupts >logs/sample
  explain_log sample
  check_match "a CPU's backtrace alone is no oops" "$status $err" '^254 .*use --decode'
  sed '/NMI backtrace/,/Call [Tt]race/d' logs/starved_spin_without_interrupts >logs/unanswered
  explain_log unanswered
  check_equal "without the CPU's stack, RCU's own thread is not blamed" "$(jq -cs '.[0] | [.title, .waits_at]' <<<"$out")" '["RCU stall",null]'
}
