# shellcheck shell=bash disable=SC2154,SC2016
# A host without the debug package: values by BTF, instructions from memory or the boot image, and recordings that the
# host's debug file then reads.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  compile gcc "-ffile-prefix-map=$repository/=" -ffile-prefix-map="$PWD"=. -o set_option "$repository/testdata/live/set_option.c"
  bring_jq
  allow_seconds 180
}

test_values() {
  # The kernel doubles the size that it is given for the buffer, and TCP_KEEPIDLE is 4.
  attempt probe --record values.rec --trace 'tcp_setsockopt optname sk->sk_rcvbuf' --if 'level == 6' --stack -- ./set_option 7
  check_equal "arguments and members by name" "$status $(arguments)" "0 optname=4 sk_rcvbuf=10000"
  check_match "a stack has offsets and sizes" "$out" $'\n    tcp_setsockopt\\+0x0/0x[0-9a-f]+ \\[kernel\\] \\(P\\)\n    [a-z_]+\\+0x[0-9a-f]+/0x'
  check_equal "a recording is for its owner alone" "$(stat -c %a values.rec)" 600
  echo "$out" >values.txt
  attempt probe --record counts.rec --trace 'tcp_setsockopt%return $retval' --count-by retval -- ./set_option 40000
  check_match "a typed result" "$out" '^ +1  retval=-EINVAL$'
  attempt probe --add 'option=tcp_setsockopt optname sk->sk_rcvbuf'
  record probe/option ./set_option 7
  check_match "tracefs records them too" "${hits[*]}" 'optname=4 sk_rcvbuf=10000'
  probe -q --del option
  attempt probe --trace 'tcp_setsockopt optlen' -- true
  check_contains "what follows a structure by value is refused" "$err" "sockptr_t is passed by value"
  load_tun
  attempt probe --trace 'tun_chr_open inode->i_rdev' -- sh -c ': </dev/net/tun'
  check_equal "a module's arguments" "$status $(arguments)" "0 i_rdev=10:200"
}

test_instructions() {
  attempt probe -v --record why.rec --format=json --why setsockopt --rerun -- ./set_option 40000
  check_contains "the instructions come from memory" "$err" "/proc/kcore: has the instructions"
  check_match "--why follows the value by offsets, with typed arguments" \
    "$(query '.[0] | [.args.optname, (.chain[-1] | .function, .cause, .path[-1].point), any(.chain[]; .function == "do_tcp_setsockopt" and .args.optname == 4)]')" \
    '^\[4,"(tcp_sock_set_keepidle_locked|do_tcp_setsockopt)","branch","[a-z_]+\+[0-9]+",true\]$'
  attempt probe --record twice.rec --why do_tcp_setsockopt --returns EINVAL -- sh -c './set_option 40000; ./set_option 40000'
  truncate -s $(($(wc -c <twice.rec) - 3)) twice.rec
  attempt probe --report twice.rec
  check_match "a recording that is cut short still counts its paths" "$out $err" 'Calls for each path above:.* 2  -EINVAL.*is cut short'
  attempt probe --record steps.rec --steps tcp_setsockopt -- ./set_option 7
  check_match "--steps goes by offsets" "$out" 'tcp_setsockopt\(sk=0x.*tcp_setsockopt\+[0-9]+'
  attempt probe --record time.rec --format=json --time tcp_setsockopt -- ./set_option 7
  check_equal "--time" "$(query '.[0] | [.count, .slowest[0].args.optname, .slowest[0].returned]')" '[1,4,0]'
  echo "$out" >time.json
  attempt probe --annotate tcp_setsockopt
  [[ $(uname -m) != x86_64 ]] || check_match "--annotate" "$out" '<do_tcp_setsockopt>'
  attempt probe -D do_int3 -D do_debug_exception -D sched_clock
  check_match "refusals are known ahead" "$err" 'blacklisted|notrace'
}

test_other_probes() {
  local offset
  offset=$(probe --format=json --annotate vfs_llseek | jq -s '.[3].offset')
  echo "p:other vfs_llseek+$offset" >>"$tracefs/kprobe_events"
  echo 1 >"$tracefs/events/kprobes/other/enable"
  mount -t tmpfs none /boot
  attempt probe --annotate vfs_llseek
  compgen -G "/lib/modules/$(uname -r)/vmlinuz*" >/dev/null || check_contains "a function with another's probe is not decoded" "$err" "another tool's probe"
  umount /boot
  attempt probe -v --annotate vfs_llseek
  check_match "the boot image has it whole" "$status $err" '^0 .*vmlinuz[^ ]*: has the instructions'
  reset_tracing
}

test_bad_places() {
  echo precious >notes
  attempt probe --record notes --trace vfs_llseek -- true
  check_equal "another file is not overwritten" "$status $(<notes)" "239 precious"
  attempt probe --record values.rec --trace no_such_function -- true
  check_equal "a failure leaves the older recording" "$(ls values.rec*)" values.rec
  mkdir small && mount -t tmpfs -o size=4k none small
  attempt probe --record small/full.rec --trace 'ksys_write count' -- sh -c 'for i in $(seq 200); do echo >/dev/null; done'
  check_match "a full disk ends the recording, not the trace" "$status $(grep -c 'count=1$' <<<"$out") $err" '^228 200 .*No space left'
  cp small/full.rec . && umount small
}

run() {
  hide_debug_files
  test_values
  test_instructions
  [[ $(uname -m) != x86_64 ]] || test_other_probes
  test_bad_places
  show_debug_files
  send_home ./*.rec values.txt time.json
}

conclude() {
  local report=(probe -k "$(vmlinux)" -s "$(kernel_folder source)" --report) entry line
  entry=$(line_number net/ipv4/tcp.c tcp_setsockopt 'int tcp_setsockopt(')
  attempt "${report[@]}" values.rec
  check_equal "a report has the values" "$status $(arguments)" "0 optname=4 sk_rcvbuf=10000"
  check_match "and lines in its stack" "$out" "tcp_setsockopt at net/ipv4/tcp.c:($entry|$((entry + 1))|$((entry + 2))) .*setsockopt at net/socket.c:[0-9]+"
  check_equal "which are those that --decode finds in the host's text" "$(sed -n 's/^    \(.* at .*\) \[kernel\]$/\1/p' <<<"$out")" \
    "$(probe -k "$(vmlinux)" --decode values.txt | sed -n 's/^        \(.* at \)/\1/p')"
  attempt probe --report values.rec
  check_equal "without the debug file, it is what the host printed" "$status $out" "0 $(<values.txt)"
  attempt "${report[@]}" values.rec --format=folded
  check_match "it takes --format" "$out" '^set_option;.*;tcp_setsockopt 1$'

  line=$(line_number net/ipv4/tcp.c tcp_sock_set_keepidle_locked 'val < 1')
  attempt "${report[@]}" why.rec --format=json
  check_equal "--why gets its line, and the variable that was in a register" \
    "$(query '.[0].chain[-1].path[-1] | [.function, .line, .variables.val]')" "[\"tcp_sock_set_keepidle_locked\",$line,40000]"
  attempt "${report[@]}" steps.rec
  check_match "--steps gets its lines" "$out" 'if \(level != SOL_TCP\).*return do_tcp_setsockopt\('
  attempt "${report[@]}" time.rec --format=json
  check_equal "--time is as it was" "$out" "$(<time.json)"
  attempt "${report[@]}" counts.rec
  check_match "so is --count-by" "$out" '^ +1  retval=-EINVAL$'
  attempt "${report[@]}" full.rec
  check_match "a recording is read up to where the disk was full" "$status $(grep -c 'count=' <<<"$out") $err" '^0 1?[0-9]{2} .*is cut short'
}
