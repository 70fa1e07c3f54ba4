# shellcheck shell=bash disable=SC2154,SC2016
# Each kind of expression and rendering, entry values and tracepoints, against values that the programs are known to cause.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local forgotten
  compile gcc -w -o known_kernel_values "$repository/testdata/live/known_kernel_values.c"
  compile g++ -w -o known_values "$repository/testdata/live/known_values.cc"
  compile g++ -w -O0 -o unoptimized "$repository/testdata/live/known_values.cc"
  forgotten=$(grep -n 'return twice(inner)' "$repository/testdata/live/known_values.cc" | cut -d: -f1)
  remember forgotten
  mkdir source
  (cd "$(kernel_folder source)" && cp --parents -t "$OLDPWD/source" include/net/{sock,inet_sock}.h)
}

# in_kernel DEED SPEC [OPTION...]
in_kernel() { attempt probe -s source --trace "$2" "${@:3}" -- ./known_kernel_values "$1"; }
in_program() { attempt probe -x ./known_values --trace "$@" -- ./known_values; }
check_values() { check_equal "$1" "$status $(arguments)" "0 $2"; }

test_network() {
  in_kernel connect 'tcp_connect sk->sk_daddr sk->sk_dport sk->sk_state ((struct tcp_sock *)sk)->snd_cwnd sk->sk_prot->connect'
  check_values "member macros, a cast, an address, a port and a function" "sk_daddr=127.0.0.1 sk_dport=7001 sk_state=2 snd_cwnd=10 connect=tcp_v4_connect"
  in_kernel connect 'tcp_connect sk->sk_daddr sk->sk_dport' --format=json
  check_contains "in JSON the numbers stay" "$out" '"args":{"sk_daddr":16777343,"sk_dport":22811},"args_text":{"sk_daddr":"127.0.0.1","sk_dport":"7001"}'
  in_kernel connect 'tcp_connect port=ntohs(sk->sk_dport)' --if 'sk->sk_daddr == 127.0.0.1 && ntohs(sk->sk_dport) % 1000 == 1 && sk->sk_state == TCP_SYN_SENT'
  check_values "a condition with an address, arithmetic and an enumerator" port=7001
  in_kernel connect6 'tcp_connect sk->sk_v6_daddr'
  check_values "an IPv6 address" sk_v6_daddr=::1
  ip link set lo address 02:00:00:0a:0b:0c
  in_kernel drop 'loopback_xmit dev->dev_addr:mac ((struct ethhdr *)skb->data)->h_proto' --if 'skb->len == 14 + 20 + 8 + 5'
  check_values "a MAC address" "dev_addr=02:00:00:0a:0b:0c h_proto=2048"
  in_kernel drop '__alloc_skb gfp_mask' --max-hits 1
  check_match "allocation flags" "$(arguments)" '^gfp_mask=GFP_KERNEL(_ACCOUNT)?$'
}

test_files() {
  in_kernel mkdir 'do_mkdirat mode'
  [[ $status == 0 ]] || in_kernel mkdir 'filename_mkdirat mode'
  check_values "a mode" mode=0750
  in_kernel read 'vfs_read file file->f_inode->i_rdev file->f_op->read:symbol' --if 'count == 37'
  check_match "a file's name and a device" "$(arguments)" '^file=0x[0-9a-f]+\("zero"\) i_rdev=1:5 read=read_zero$'
  in_kernel read 'vfs_read%return count buf:x64 $retval' --if 'count == 37 && $retval == count'
  check_match "the arguments at a return" "$(arguments)" '^count=37 buf_x64=0x[0-9a-f]+ retval=37$'
  attempt probe --trace 'kernel_clone%return args->exit_signal' --if 'pid > 1' -- sh -c '(:); :'
  check_values "at a return, pid is the task's and not the function's" exit_signal=17
  in_kernel read 'vfs_read running=runqueues.curr->comm long=current->nsproxy->mnt_ns->root->mnt.mnt_root->d_sb->s_root->d_parent->d_parent->d_name.name' --if 'count == 37'
  check_values "a per-CPU variable, other files' structures and a long fetch" 'running="known_kernel_va" long="/"'
}

test_tracepoints() {
  in_kernel drop 'skb:kfree_skb reason skb->len' --if 'reason == SKB_DROP_REASON_NO_SOCKET' --stack
  check_values "a tracepoint's typed arguments" "reason=SKB_DROP_REASON_NO_SOCKET len=13"
  check_match "its stack starts where it is" "$(functions)" '^(trace_kfree_skb |__do_trace_kfree_skb |__kfree_skb_reason |__sk_skb_reason_drop |kfree_skb_reason |sk_skb_reason_drop )+.*udp.* main'
  in_kernel drop skb:kfree_skb --count-by reason
  check_match "--count-by" "$out" '1  reason=SKB_DROP_REASON_NO_SOCKET'
  in_kernel drop skb:kfree_skp
  check_contains "an unknown one gets the nearest" "$err" kfree_skb
  hide_debug_files
  in_kernel drop 'skb:kfree_skb ((struct udphdr *)skb->data)->dest' --if 'reason == SKB_DROP_REASON_NO_SOCKET'
  check_values "the same by BTF, with a cast" dest=7001
  show_debug_files
}

test_program() {
  in_program 'inspect container_of(link, struct Order, link)->id price=container_of(link, Order, link)->prices[place] half=debt/2 rest=debt%4 wide=(unsigned)debt'
  check_values "container_of, an index and signed arithmetic" "id=12 price=30 half=-3 rest=-3 wide=4294967289"
  in_program 'inspect rights step left->shared never=place/(place-2)'
  check_values "flags, a function, a virtual base and a zero divisor" "rights=reads|runs step=twice shared=41 never=<fault>"
  in_program 'inspect place' --if '(place | 8) == 10 && place * debt + 14 == 0 && (rights & (reads | writes)) == reads'
  check_values "arithmetic in a condition" place=2
  in_program "known_values.cc:$forgotten seed"
  check_values "entry values, each of its own call" "seed=103 seed=3"
  attempt probe -x ./unoptimized --trace 'forget%return seed $retval' -- ./unoptimized
  check_values "the arguments at the return of unoptimized code" "seed=103 retval=413 seed=3 retval=827"
  [[ $(uname -m) == x86_64 ]] || return 0
  in_program 'inspect%return visits'
  check_values "a thread-local variable" visits=6
  in_program %shop:tickets
  check_values "a marker's operand that is a global" arg1=77
  attempt probe -x ./known_values --add tickets=%shop:tickets
  record sdt_shop/tickets ./known_values
  check_contains "tracefs records it too" "${hits[*]}" arg1=77
  reset_tracing
}

run() {
  ip link set lo up
  test_network
  test_files
  test_tracepoints
  test_program
}
