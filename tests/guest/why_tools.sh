# shellcheck shell=bash disable=SC2154,SC2016
# --why on everyday failures and slow calls, each in one command, and where it has to stop.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  local tool
  bring_core_source
  build_calls
  gcc -w -O1 -rdynamic -o deep_calls "$repository/testdata/why/deep_calls.c"
  gcc -O1 -o everyday "$repository/testdata/why/everyday.c"
  mkdir tools
  for tool in mount sysctl ip; do cp -L "$(PATH=$PATH:/usr/sbin:/sbin command -v $tool)" tools; done
  local same_line
  same_line=$(line_number fs/file.c ksys_dup3 'oldfd == newfd')
  remember same_line
  slow_down_disk $((4 << 20))
  allow_seconds 240
}

why() { attempt probe --format=json -s source --why "$@"; }

# check_answer NAME FUNCTION TEXT: the last call's chain ends at that line, with no other candidate.
check_answer() {
  out=$(grep '^{' <<<"$out" || true)
  check_match "$1" "$(query '.[-1].chain[-1] | "\(.candidates | length) \(.path[-1].function): \(.path[-1].source)"')" "^\"[01] ($2): .*$3"
}

test_everyday() {
  why --rerun -- ./everyday keepidle
  check_answer "a setsockopt" tcp_sock_set_keepidle_locked 'val < 1'
  check_equal "with the operand that decided" "$(query '.[-1].chain[-1].path[-1] | [.operand, .variables.val]')" '["val > MAX_TCP_KEEPIDLE",40000]'
  tools/ip link set lo up
  why --rerun -- ./everyday bind
  check_answer "a bind" '__inet_bind' 'inet_addr_valid_or_nonlocal'
  why --rerun -- ./everyday open
  check_answer "a denied open" 'generic_permission' 'capable_wrt_inode_uidgid|S_ISDIR'
  mkdir -p mounted
  why mount --rerun -- tools/mount -t tmpfs -o colour=red none mounted
  check_answer "a mount option" vfs_parse_fs_param_source 'param->key'
  why --rerun -- tools/sysctl -w vm.swappiness=999
  check_answer "a sysctl" 'do_proc_dointvec_minmax_conv|proc_int_conv' '(param->m|tbl->extra2)'
  check_equal "with both numbers" "$(query '.[-1].chain[-1].path[-1] | [.variables[], .compared[]] | contains([200, 999])')" true
  tools/ip addr add 10.9.9.9/8 dev lo
  why --rerun -- tools/ip addr add 10.9.9.9/8 dev lo
  check_answer "ip addr add" 'inet_rtm_newaddr' 'NLM_F_EXCL'
  check_match "with netlink's message" "$(query '.[-1].message')" 'already assigned'
}

test_slow_calls() {
  why read --slower-than 150ms -- ./everyday pipe
  check_equal "one slow read among quick ones is picked" "$(query length)" 1
  check_answer "and traced to its wait" 'pipe_read|anon_pipe_read' 'wait_event'
  check_equal "with figures that add up" "$(query '.[0].chain | map(.duration_ns) | . == (sort | reverse) and .[-1] > 150e6')" true
  # Then only the file's data is left to wait for.
  : >large && sync
  why fsync --slower-than 500ms -- ./everyday fsync
  check_equal "a slow fsync goes down into the file system" "$(query '.[0].chain | any(.function == "ext4_sync_file") and length > 3')" true
  check_answer "and to its wait for the disk" folio_wait_bit_common io_schedule
  attempt probe --format=json -x ./calls --why shrink --slower-than 90ms -- ./calls shrink
  check_answer "in a program" 'sleep_ms' nanosleep
}

test_lines() {
  why "fs/file.c:$((same_line + 1))" -- ./deep_calls dup3
  check_equal "a line gets the calls that came there" "$(query 'map([.args.newfd, .path[-1].line])')" "[[1,$same_line]]"
  attempt probe --format=json -x ./calls --why "calls.c:$(marked to)" -- ./calls naps
  check_equal "also in a function that returns nothing" "$(query 'map(.path[-1].variables.between)')" '[20,20,20]'
  why dup3 --if 'newfd == 1' --stack -- ./deep_calls dup3
  check_equal "--if and --stack" "$(query 'map(.returned_text, any(.stack[]; .function == "in_dup3"))')" '["-EINVAL",true]'
}

test_depth() {
  why setsockopt -- ./everyday keepidle 20
  check_answer "a failure that recurs is followed deeper" tcp_sock_set_keepidle_locked 'val < 1'
  attempt probe --why setsockopt -- sh -c 'echo run; ./everyday keepidle'
  check_equal "a command is not run again unasked" "$(grep -c '^run' <<<"$out")" 1
  check_match "and the answer says how to go on" "$out" '--rerun'
  attempt probe --why setsockopt --rerun --max-probes 4 -- ./everyday keepidle
  check_match "so it does at the budget's end" "$err" 'budget of 32 probes.*--max-probes'
  why openat -- ./everyday flags
  check_equal "a function without probes is named, with its line" \
    "$(query '.[-1].chain[-1] | [.function, (.args | has("how")), any(.candidates[], (select(.certain) | .path[-1]); .source | contains("O_DIRECTORY | O_CREAT"))]')" '["build_open_flags",true,true]'
  attempt probe --why setsokopt -- true
  check_match "an unknown name gets the nearest" "$status $err" '^[1-9].*setsockopt'
  check_contains "a command that does not fail is told so" "$(probe --why dup3 -- true 2>&1)" 'No call of dup3 failed'
}

run() { for test in everyday slow_calls lines depth; do "test_$test"; done; }
