# shellcheck shell=bash disable=SC2154,SC2016
# The end of a trace leaves its command alone, and one probe does not hold up another. The command's own files and the
# kernel's lists are the witnesses.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local libraries sources=$repository/testdata/trace
  read -ra libraries < <(MAKEFLAGS='' make -s -C "$repository" link-flags)
  compile gcc -o with_input "$sources/with_input.c"
  compile g++ -std=c++20 -O0 -g0 -o outlasting_command "$sources/outlasting_command.cc" "$build/libprobeline.a" "${libraries[@]}"
  # It hits the probe once, and goes on until it is let go.
  cat >job <<'END'
echo $$ >job.pid
mkdir hit && rmdir hit
until [ -e go ]; do sleep 0.2; done
touch finished
exit 7
END
}

kprobes() { wc -l </sys/kernel/debug/kprobes/list; }
says_it_waits() { grep -q 'Waiting for sh' tracer.err || has_ended "$tracer"; }
has_no_kprobe() { (($(kprobes) == 0)); }
forget_job() { rm -f go finished job.pid tracer.out && : >tracer.err; }
start_job() { forget_job && start_tracer --trace vfs_rmdir "$@" -- sh job; }
has_hit() { grep -q vfs_rmdir tracer.out; }

# check_job_outlasts NAME STATUS: the trace has been made to end.
check_job_outlasts() {
  local before
  wait_until says_it_waits || true
  before="$(kprobes) kprobes, $(grep -c 'Waiting for sh' tracer.err || true) wait"
  touch go
  end_tracer
  check_equal "$1" "$before, $(ls finished 2>&1), status $status" "0 kprobes, 1 wait, finished, status $2"
}

test_limits() {
  start_job --max-hits 1
  wait_until says_it_waits || true
  check_match "the report is out before the wait" "$(cat tracer.out tracer.err)" 'vfs_rmdir.*1 hit, 0 lost.*Waiting for sh'
  check_job_outlasts "after --max-hits the probes go, and the command finishes and gives the status" 7
  start_job --duration 0.5
  check_job_outlasts "so it is after --duration" 7
  forget_job
  start_tracer --cover vfs_rmdir --duration 0.5 -- sh job
  check_job_outlasts "and with --cover" 7
}

test_signals() {
  start_job
  wait_until has_hit
  kill -HUP "$tracer"
  check_job_outlasts "and after SIGHUP" 7

  start_job --max-hits 1
  wait_until says_it_waits || true
  end_tracer HUP
  touch go
  wait_until test -e finished || true
  check_match "a signal ends the wait, and the command still finishes" "$status $(ls finished) $err" \
    "^129 finished .*sh \(process $(<job.pid)\) is left running"

  start_job
  wait_until has_hit
  end_tracer INT
  touch go
  wait_until test -e finished || true
  check_match "SIGINT from another process ends both the trace and the wait" "$status $(ls finished) $err" \
    '^130 finished .*1 hit, 0 lost.*is left running'

  attempt bash -c 'trap "" HUP CHLD; exec probe --trace vfs_rmdir -- sh -c "kill -HUP \$PPID; sleep 1; mkdir a; rmdir a; exit 7"'
  check_match "an ignored SIGHUP ends nothing, and an ignored SIGCHLD hides no status" "$status $err" '^7 .*1 hit'
}

# on_terminal COMMAND...: as start_job. Descriptor 7 is the keyboard.
on_terminal() {
  forget_job
  ./with_input terminal probe --trace vfs_rmdir -- "$@" <keyboard >tracer.err &
  tracer=$!
  wait_until grep -q ': vfs_rmdir' tracer.err
  : >tracer.out
}

test_terminal() {
  mount_terminals
  mkfifo keyboard && exec 7<>keyboard
  on_terminal sh -c 'trap "" INT; . ./job'
  printf '\3' >&7
  check_job_outlasts "Ctrl-C on a terminal ends the trace, and a command that ignores it is waited for" 7
  on_terminal sh job
  printf '\3' >&7
  end_tracer
  check_match "one that dies of it gives that status, after the report" "$status $err" '^130 .*1 hit, 0 lost'
  exec 7>&-
}

test_readers() {
  forget_job
  probe --trace vfs_rmdir -- sh job >/dev/full 2>tracer.err &
  tracer=$!
  : >tracer.out
  check_job_outlasts "an error of probe's own does not end the command either" 251

  forget_job
  mkfifo gone
  probe --trace vfs_rmdir -- sh job >gone 2>tracer.err &
  tracer=$!
  : <gone >tracer.out
  check_job_outlasts "nor does a reader that goes away" 7

  forget_job
  mkfifo stalled && exec 7<>stalled
  head -c 65536 /dev/zero >stalled
  probe --trace vfs_rmdir --max-hits 1 -- sh job >stalled 2>tracer.err &
  tracer=$!
  wait_until test -s job.pid
  wait_until has_no_kprobe || true
  check_equal "a reader that stalls does not keep the probes in place" "$(kprobes)" 0
  head -c 65536 <&7 >/dev/null
  read -r -t 60 -u 7 hit || true
  check_contains "and still gets its hit" "$hit" ': vfs_rmdir'
  : >tracer.out
  check_job_outlasts "before the wait for the command" 7
  exec 7>&-
}

test_library() {
  attempt timeout -s KILL 60 ./outlasting_command told
  check_equal "the library returns before the command ends, and names it" "$out" 'hits=1 has_status=0 status=7 has_child=0'
  attempt timeout -s KILL 60 ./outlasting_command untold
  check_equal "a caller that does not ask is left with no zombie" "$out" 'hits=1 has_status=0 has_child=0'
}

test_second_probe() {
  local listed
  : >tracer.err
  probe --cover tcp_ack >tracer.out 2>tracer.err &
  tracer=$!
  until read -r _ <"$tracefs/dynamic_events" || has_ended "$tracer"; do :; done
  kill -STOP "$tracer"
  listed=$(installed)
  check_match "the first probe is stopped in mid-attach" "$(grep -c Tracing tracer.err) $(</proc/locks)" "^0 .*FLOCK.* $tracer "
  attempt timeout -s KILL 30 probe --trace vfs_rmdir%return -- sh -c 'mkdir a && rmdir a'
  check_match "a second trace does not wait for it" "$status $err" '^0 .*1 hit'
  check_equal "and leaves its events alone" "$(installed)" "$listed"
  attempt timeout -s KILL 30 probe -d '*'
  check_match "a deletion is refused, and says why" "$status $err" "^245 Process $tracer \(probe\) is stopped"
  kill -INT "$tracer"
  end_tracer CONT
  check_equal "SIGINT in mid-attach leaves nothing" "$status $(installed)" '252 '
}

test_wide_patterns() {
  attempt timeout -s KILL 40 probe --cover '*alloc*' -- true
  check_match "a wide pattern is refused" "$status $err" '^222 \*alloc\* has code in [0-9]+ functions'
}

has_no_task() { ! grep -q . "$1/cgroup.procs"; }

# leave_events: kill a trace together with its janitor.
leave_events() {
  : >tracer.err
  sh -c 'echo $$ >cgroups/doomed/cgroup.procs; exec probe --cover vfs_rmdir' 2>tracer.err &
  tracer=$!
  wait_until is_attached_or_over
  echo 1 >cgroups/doomed/cgroup.kill
  end_tracer
  wait_until has_no_task cgroups/doomed
  check_at_least "a killed cgroup leaves kprobes behind" "$(kprobes)" 4
}

test_leftovers() {
  mkdir cgroups && mount -t cgroup2 none cgroups && mkdir cgroups/doomed
  leave_events
  attempt probe --trace vfs_mkdir -- true
  check_match "a trace of one probe clears them" "$(kprobes) '$(installed)' $err" "^0 '' .*Removed [0-9]+ event"
  leave_events
  attempt unshare -m sh -c "umount -l $tracefs /sys/kernel/debug && probe --trace vfs_mkdir -- true"
  check_equal "also where tracefs is not mounted" "$status $(kprobes) $(installed)" '0 0 '
  rmdir cgroups/doomed && umount cgroups
}

run() { for test in limits signals terminal readers library second_probe wide_patterns leftovers; do "test_$test"; done; }
