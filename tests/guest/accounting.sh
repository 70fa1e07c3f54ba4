# shellcheck shell=bash disable=SC2154,SC2016
# --why reports each system call as its program saw it, and says that none failed only when it has seen all.

# shellcheck source=tests/guest/lib/accounting.sh
source "$library/accounting.sh"

prepare() {
  local waiting_line
  build_accounting
  waiting_line=$(grep -n '// waits' "$repository/testdata/accounting/scenes.c" | cut -d: -f1)
  remember waiting_line
  if [[ $kernel_name == *-amd64 ]]; then cp -L "$(PATH=$PATH:/usr/sbin command -v nft)" .; fi
  allow_seconds 240
}

test_signals() {
  attempt probe --why -- ./scenes interrupted
  check_match "a read that gets EINTR is listed" "$out" '1  read = -EINTR'
  attempt probe --why read --returns EINTR --rerun --record interrupted.rec -- ./scenes interrupted
  check_match "and is followed to the wait that gave up" "$out" \
    'read\(fd=[0-9].* = -EINTR.*A signal interrupted it.*pipe_read.* = -ERESTARTSYS'
  local live=$out
  attempt probe --report interrupted.rec
  check_equal "its recording says the same" "$out" "$live"
  attempt probe --why read -- ./scenes restarted
  check_match "one that is restarted has not failed" "$out$err" '^Tracing.*No call of read failed'
  attempt probe --format=json --why read --slower-than 1500ms -- ./scenes restarted
  check_match "its parts are timed as one call" "$(matching_calls) $out" '^1 matching.*"returned":1,.*pipe_read.*restarted it'
  attempt probe --why read --slower-than 500ms --duration 1
  check_match "of the reads that wait on the whole system, none is probe's own" "$(grep -c janitor <<<"$out") $out" '^0 .*cat/.* pending'
  attempt probe --why read --slower-than 500ms -- sh -c 'sleep 3 | timeout -s KILL 2 head -c 1'
  check_match "a slow call is reported although its task is killed in it" "$out" 'head/.* read\(.*never returned.*pipe_read'
}

test_calls_that_pass_no_probe() {
  attempt probe --why -- ./scenes unsupported
  check_contains "an error of the kernel's own that reaches a program is a failure" "$out" 'bpf = -ENOTSUPP'
  attempt probe --why mkdirat -- ./scenes denied
  check_match "so is a denial by seccomp" "$out" 'mkdirat\(.*"forbidden".* = -EPERM.*A seccomp filter denied it'
  attempt probe --why -- ./scenes denied
  check_match "also without a name" "$out" 'mkdirat = -EPERM.*A seccomp filter denied it'
  attempt probe --why mkdirat --if 'mode == 0755' -- ./scenes denied
  check_contains "--if holds for it too" "$err" 'No call of mkdirat failed'
  attempt probe --why mkdirat --rerun -- sh -c './calls_32 >/dev/null'
  check_match "a 32-bit program's failures are followed" "$(matching_calls) $out" \
    '^150 matching calls, 0 lost.*mkdirat\(.*"/".* = -EEXIST.*filename_create'
  attempt probe --why mkdirat --if 'mode == 0700' -- sh -c './calls_32 >/dev/null'
  check_match "a condition that cannot be tested on them gives no all-clear" "$err" 'It is not known.*150 calls'
  attempt probe --why unshare -- ./scenes odd_entries
  check_match "a call whose function may be inlined is seen" "$out" 'unshare\(unshare_flags=1\) = -EINVAL'
  attempt probe --why fadvise64 --rerun -- ./scenes odd_entries
  check_match "and so are those with other names on arm64" "$out" 'fadvise64\(fd=-1.* = -EBADF.*> [a-z_0-9]*fadvise64'
  attempt probe --why personality --returns 0 -- ./scenes odd_entries
  check_match "both of them" "$out" 'personality\(personality=4294967295\) = 0'
}

without_kprobes() {
  local status=0
  [[ -d /sys/kernel/debug/kprobes ]] || mount -t debugfs none /sys/kernel/debug
  echo 0 >/sys/kernel/debug/kprobes/enabled
  "$@" || status=$?
  echo 1 >/sys/kernel/debug/kprobes/enabled
  return $status
}

load_nftables() {
  local module
  for module in crc32c_generic libcrc32c nfnetlink nf_tables; do
    find /lib/modules/ -name "$module.ko*" -exec insmod {} \; 2>/dev/null
  done
  [[ -x nft && -d /sys/module/nf_tables ]]
}

test_netlink() {
  attempt without_kprobes probe --why -- ./scenes dump
  check_match "with kprobes switched off, the list of failures is said to have a gap" "$err" 'There may have been others. All kprobes are switched off'
  attempt probe --why netlink -- ./scenes dump
  check_contains "an error at the end of a netlink dump is a failure" "$out" 'netlink request = -ENODEV'
  load_nftables || { skip "an nftables batch" "this guest has no nf_tables or no nft" && return; }
  ./nft add table inet f
  attempt probe --why netlink -- ./nft delete chain inet f nosuch
  check_contains "so is one of an nftables batch" "$out" 'netlink request = -ENOENT'
  attempt probe --why -- ./nft delete chain inet f nosuch
  check_contains "also without a name" "$out" 'netlink request = -ENOENT'
}

# While the root is frozen, all that is written has to go elsewhere.
test_pending_calls() {
  local scenes=$PWD/scenes hung
  mkdir -p memory && mount -t tmpfs none memory
  cd memory || return
  local -x XDG_CACHE_HOME=$PWD TMPDIR=$PWD
  "$scenes" freeze
  attempt probe --why mkdirat --slower-than 500ms --duration 3 --record hung.rec -- sh -c "$scenes make_folder & sleep 2"
  check_match "a call that hangs for good is pending, with its line" "$out" \
    'mkdirat\(.*"/late".* pending after.*> [a-z_]*(mnt_want_write|sb_start_write|percpu)[^ ]*:\+[0-9]+@'
  check_equal "and no call is said not to have been slow" "$(grep -c 'No call' <<<"$err")" 0
  local live=$out
  attempt probe --report hung.rec
  check_equal "its recording says the same" "$out" "$live"
  hung=$(pidof scenes)
  attempt probe --format=json --why mkdirat --slower-than 500ms --duration 1
  check_equal "so is one that hung before the trace began" "$(key tid) $(key pending)" "$hung true"
  attempt unshare -pf probe --why mkdirat --slower-than 500ms --duration 1
  check_contains "with the /proc of another PID namespace, nothing is claimed of such calls" "$err" 'that began during the trace'
  attempt unshare -pf --mount-proc probe --why mkdirat --slower-than 500ms --duration 1
  check_contains "nor with a /proc that lacks the tasks of outer ones" "$err" 'that began during the trace'
  attempt probe --why filename_create --slower-than 500ms -- sh -c "$scenes make_folder & sleep 2"
  check_match "and a call of a function" "$out" 'filename_create\(.* pending after.*mnt_want_write'
  attempt probe --why filename_create --slower-than 500ms --duration 1
  check_contains "where nothing is claimed of the calls that were under way" "$err" 'that began during the trace'
  "$scenes" thaw
  cd .. && umount memory
  unset XDG_CACHE_HOME TMPDIR
  attempt probe --format=json -x ./scenes --why wait_for_good -- sh -c './scenes linger & sleep 1; echo $! >lingering'
  kill "$(<lingering)"
  check_match "a program's call is pending on its line" "$out" "\"line\":$waiting_line,.*\"pending\":true"
}

test_reruns() {
  attempt probe --why setsockopt --rerun -- ./scenes many
  check_match "only the last run is counted" "$err" 'Running the command again.*[^0-9]1200 matching calls, 0 lost'
  attempt probe --why --rerun -- sh -c '[ -d once ] || { mkdir once; ./scenes odd_entries; }; exec ./calls_32 >/dev/null'
  check_equal "and listed" "$(grep -c 'unshare = ' <<<"$out") $(grep -c '150  mkdirat = -EEXIST' <<<"$out")" '0 1'
  attempt probe --why --rerun -- sh -c '[ -d twice ] || { mkdir twice; exec ./scenes unsupported; }'
  check_match "a failure that does not come again is still told of" "$err" 'first run was bpf = -ENOTSUPP'
}

run() { for test in signals calls_that_pass_no_probe netlink pending_calls reruns; do "test_$test"; done; }
