# shellcheck shell=bash disable=SC2154,SC2016
# What probe says of the kernel is true, also where it could not read or open something.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  compile gcc -o set_option "$repository/testdata/live/set_option.c"
  allow_seconds 120
}

# with_descriptors LIMIT ARGUMENT...
with_descriptors() { (ulimit -n "$1" && exec probe "${@:2}"); }

# check_short_of_descriptors ARGUMENT...: at each limit up to the first that is enough, the failure names the cause.
check_short_of_descriptors() {
  local limit untrue='' failures=0
  for ((limit = 4; limit < 40; limit++)); do
    attempt with_descriptors "$limit" "$@"
    [[ $status != 0 ]] || break
    failures=$((failures + 1))
    [[ $err == *'Too many open files'* ]] || untrue+="$limit: $err"$'\n'
  done
  check_equal "too few descriptors for $*" "$((failures > 0)) $untrue" "1 "
}

test_descriptors() {
  sleep 600 &
  local sleeper=$!
  check_short_of_descriptors --trace vfs_llseek --trace skb:kfree_skb -- true
  check_short_of_descriptors --time tun_chr_open -p "$sleeper" --duration 0.1
  kill "$sleeper"
}

test_tracepoint() {
  attempt probe --trace sched:sched_process_exit -- true
  check_equal "a tracepoint is in no header" "$status $(grep -c 'in a header' <<<"$err")" "0 0"
}

# Without the boot image, the instructions of a function that another tool probes cannot be read.
test_probed_callee() {
  echo "p:other do_tcp_setsockopt+$(probe --format=json --annotate do_tcp_setsockopt | sed -n '4s/.*"offset":\([0-9]*\).*/\1/p')" \
    >>"$tracefs/kprobe_events"
  echo 1 >"$tracefs/events/kprobes/other/enable"
  hide_debug_files
  mount -t tmpfs none /boot
  attempt probe --why tcp_setsockopt -- ./set_option 40000
  check_match "nothing is claimed of instructions that were not read" "$out" "another tool's probe.*Where it makes this value is not known"
  umount /boot
  show_debug_files
  reset_tracing
}

run() {
  load_tun
  test_descriptors
  test_tracepoint
  test_probed_callee
}
