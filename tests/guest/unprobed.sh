# shellcheck shell=bash disable=SC2154
# --why where no kprobe may go: in a notrace function, and in a system call's entry that the compiler has inlined.

# shellcheck source=tests/guest/lib/accounting.sh
source "$library/accounting.sh"

prepare() {
  local file
  build_accounting
  compile gcc -pthread -o unprobed "$repository/testdata/accounting/unprobed.c"
  for file in kernel/sys.c kernel/fork.c; do install -D -m 644 "$(kernel_folder source)/$file" "source/$file"; done
  allow_seconds 180
}

decided() { sed -n '/^ *> /h; $ { x; p }' <<<"$out"; }
has_set_breakpoints() { grep -q '^Setting .* breakpoint' tracer.err || has_ended "$tracer"; }

test_inlined_entry() {
  attempt probe -s source --why unshare --rerun --record unshare.rec -- ./scenes odd_entries
  check_match "unshare is followed to its line, also where its entry is inlined" "$out" \
    'unshare\(unshare_flags=1\) = -EINVAL.*ksys_unshare.*> check_unshare_flags:\+[0-9]+@kernel/fork.c [^>=]*if \(unshare_flags & ~'
  local live=$out
  attempt probe -s source --report unshare.rec
  check_equal "its recording says the same" "$out" "$live"
  attempt probe -s source --why --returns EINVAL --rerun -- ./scenes odd_entries
  check_contains "so it is without a name" "$(decided)" 'if (unshare_flags & ~'
  attempt probe -s source --why setsid --rerun -- ./unprobed second_session
  check_contains "and so is a call without arguments, whose entry is an alias" "$(decided)" 'if (group_leader->signal->leader)'
}

test_breakpoints() {
  local leader='if (p->signal->leader)' failing
  attempt probe -v -s source --why setpgid --rerun --record setpgid.rec -- sh -c './unprobed once; true'
  check_match "a command's next run gets breakpoints, and nothing else does" "$(grep '^Setting' <<<"$err" | sort -u)" \
    '^Setting [1-4] breakpoints? in __do_sys_setpgid, for the traced tasks$'
  check_contains "they show the line in its child" "$(decided)" "$leader"
  local live=$out
  attempt probe -s source --report setpgid.rec
  check_equal "its recording says the same" "$out" "$live"

  ./unprobed thread &
  failing=$!
  start_tracer -v -s source --why setpgid -p "$failing"
  wait_until has_set_breakpoints
  check_equal "those of a running thread leave other tasks their debug registers" "$(./unprobed free_registers)" 4
  sleep 2
  end_tracer INT
  check_contains "and show the line in its next call" "$(decided)" "$leader"

  start_tracer -v -s source --why setpgid
  wait_until has_set_breakpoints
  check_match "a trace of the whole system takes registers from every task" "$(./unprobed free_registers)" '^[0-3]$'
  end_tracer KILL
  check_equal "and kill -9 gives them back" "$(./unprobed free_registers)" 4
  kill "$failing"

  ./unprobed debugged >/dev/null &
  attempt probe -s source --why setpgid -p $! --duration 4
  kill $!
  check_equal "a debugger that has the registers costs one warning" "$status $(grep -c 'a debugger' <<<"$err")" '0 1'
  check_contains "the calls are still reported" "$out" 'setpgid(pid=0, pgid=0) = -EPERM'
  check_equal "with no line marked as the one that decided" "$(decided)" ""
}

run() {
  test_inlined_entry
  attempt probe -D __do_sys_setpgid
  if [[ $(uname -m) == x86_64 && $err == *notrace* ]]; then
    test_breakpoints
  else
    skip "hardware breakpoints" "setpgid takes kprobes in this kernel, or it is not x86-64"
  fi
}
