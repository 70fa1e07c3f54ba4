# shellcheck shell=bash disable=SC2154,SC2016
# Incidents for tests/guest/incidents.sh, which has the helpers. Each sets up a cause with look-alikes beside it, says
# what it set up, and asks one question. $here is a folder of its own.

as_user=(setpriv --reuid 1000 --regid 1000 --clear-groups)

# Who holds it.

incident_tcp_port() {
  innocent socket udp bind 0.0.0.0 8001
  innocent socket tcp bind 0.0.0.0 8002 listen
  innocent unshare net socket tcp bind 0.0.0.0 8001 listen
  culprit socket tcp bind 0.0.0.0 8001 listen
  expect_parties holds '"reason": "listens on 0.0.0.0:8001"'
  ask bind -- act socket tcp bind 0.0.0.0 8001
}

incident_tcp_port_of_one_address() {
  innocent socket tcp bind 127.0.0.2 8003 listen
  culprit socket tcp bind 127.0.0.3 8003 listen
  innocent socket tcp bind 127.0.0.4 8003 listen
  expect_parties holds '"reason": "127.0.0.3:8003"'
  ask -- act socket tcp reuse bind 127.0.0.3 8003
}

incident_web_server() {
  start bash -c '(sleep 1; echo ready) & exec httpd -f -p 8004'
  culprits=("$started")
  innocent socket udp bind 0.0.0.0 8004
  expect_parties holds
  ask bind -- httpd -f -p 8004
}

incident_udp_port() {
  innocent socket tcp bind 0.0.0.0 8005 listen
  innocent socket udp bind 127.0.0.2 8005
  culprit socket udp bind 127.0.0.1 8005
  innocent socket udp bind 127.0.0.3 8005
  expect_parties holds
  ask bind -- act socket udp bind 127.0.0.1 8005
}

incident_abstract_address() {
  innocent socket unix bind @service2 listen
  culprit socket unix bind @service listen
  expect_parties holds '"reason": "@service[.]"'
  ask bind -- act socket unix bind @service
}

incident_time_wait() {
  innocent socket udp bind 0.0.0.0 8006
  start act socket tcp bind 127.0.0.1 8006 listen ready accept close
  act socket tcp connect 127.0.0.1 8006 read 1 sleep 100
  expect '{"reason": "kernel itself.*TIME_WAIT"}'
  ask bind -- act socket tcp bind 127.0.0.1 8006
}

incident_flock() {
  innocent open "$here/lock" create lock write 0 0
  innocent open "$here/other" create flock exclusive
  culprit open "$here/lock" create flock exclusive
  expect_parties holds
  ask flock -- flock -n "$here/lock" true
}

incident_shared_flocks() {
  culprit open "$here/lock" create flock shared
  innocent open "$here/lock" read
  culprit open "$here/lock" read flock shared
  expect_parties holds '"reason": "read lock"'
  ask -- act open "$here/lock" read flock exclusive
}

incident_record_lock() {
  innocent open "$here/table" create lock write 0 10
  culprit open "$here/table" create lock write 20 10
  innocent open "$here/table" create lock write 40 10
  expect_parties holds '"reason": "bytes 20 to 29"'
  ask fcntl -- act open "$here/table" create lock read 25 2
}

incident_lease() {
  touch "$here/"{leased,other}
  innocent open "$here/leased" read
  innocent ignore 29 open "$here/other" read lease
  culprit ignore 29 open "$here/leased" read lease
  expect_parties holds '"reason": "lease"'
  ask -- act open "$here/leased" nonblocking
}

incident_running_program() {
  cp "$(command -v act)" "$here/program"
  cp "$here/program" "$here/copy"
  start "$here/copy" hold
  innocent open "$here/program" read map 4096
  start "$here/program" hold && culprits=("$started")
  expect_parties holds
  ask openat -- act open "$here/program" write
}

incident_program_being_written() {
  cp "$(command -v act)" "$here/program"
  innocent open "$here/program" read
  culprit open "$here/program" write
  expect_parties holds
  ask execve -- act exec "$here/program"
}

incident_busy_mount() {
  mkdir "$here/"{busy,same}
  mount -t tmpfs none "$here/busy"
  mount --bind "$here/busy" "$here/same"
  innocent open "$here/same/file" create
  innocent chdir "$here"
  culprit open "$here/busy/file" read
  culprit chdir "$here/busy"
  expect_parties holds
  ask umount2 -- umount "$here/busy"
}

incident_mount_with_mapping() {
  mount -t tmpfs none "$here"
  innocent open /stage/beside create truncate 4096 map 4096 close
  culprit open /stage/beside read repeat 300 map 4096 open "$here/data" create truncate 4096 map 4096 close
  expect_parties holds
  ask umount2 -- act umount "$here"
}

incident_mount_below() {
  mount -t tmpfs none "$here"
  mkdir "$here/inner"
  mount -t tmpfs none "$here/inner"
  innocent chdir "$here/inner"
  expect '{"reason": "^The kernel itself.*/stage/mount_below/inner"}'
  ask umount2 -- umount "$here"
}

incident_read_only_remount() {
  mount -t tmpfs none "$here"
  culprit open "$here/log" create
  innocent open "$here/log" read
  innocent chdir "$here"
  expect_parties holds
  ask mount -- mount -o remount,ro "$here"
}

# Prints the name of a new device with a file system.
new_disk() {
  load loop
  truncate -s 8M "$1"
  mke2fs -q -t ext4 "$1"
  losetup -f --show "$1"
}

incident_claimed_device() {
  local disk
  disk=$(new_disk "$here/image")
  innocent open "$disk" read
  culprit open "$disk" exclusive
  expect_parties holds
  ask mount -- mount -t ext4 "$disk" "$here"
}

incident_mounted_device() {
  local disk
  disk=$(new_disk "$here/image")
  mount "$disk" "$here"
  innocent open "$disk" read
  expect '{"reason": "kernel itself: it is mounted, as ext4"}'
  ask openat -- act open "$disk" exclusive
}

# Who stored it.

incident_refused_connection() {
  expect '{"role": "set", "pids": [null], "frames": "tcp_reset|tcp_done_with_error"}'
  start bash -c 'echo; while sleep 0.3; do act socket udp connect 127.0.0.1 9 write 1 read 1; done'
  ask connect -- act socket tcp connect 127.0.0.1 9
}

incident_reset_connection() {
  start bash -c 'echo; while act socket tcp reuse bind 127.0.0.1 8010 listen accept sleep 100 reset; do :; done'
  innocent socket tcp bind 127.0.0.1 8011 listen
  expect '{"role": "set", "pids": [null], "frames": "tcp_reset|tcp_done_with_error"}'
  ask read -- act socket tcp connect 127.0.0.1 8010 read 1
}

incident_refused_datagram() {
  innocent socket tcp bind 127.0.0.1 8012 listen
  expect '{"role": "set", "pids": [null], "frames": "udp.*_err"}'
  ask -- act socket udp connect 127.0.0.1 8012 write 1 read 1
}

# firewall RULES: a table of nftables, until the incident is over.
firewall() {
  load crc32c_generic libcrc32c nfnetlink nf_tables
  echo 'nft flush ruleset' >>undo
  nft -f - <<<"$1"
}

incident_timed_out_connection() {
  firewall 'table inet f { chain in { type filter hook input priority 0; tcp dport 8013 drop; }; }'
  innocent socket tcp bind 127.0.0.1 8013 listen
  expect '{"role": "set", "pids": [null], "frames": "tcp_.*timer"}'
  ask connect -- act socket tcp give-up-soon connect 127.0.0.1 8013
}

incident_failed_writeback() {
  local disk
  load loop
  mount -t tmpfs -o size=64k none "$here"
  truncate -s 8M "$here/image"
  act open "$here/filler" create write 65536
  disk=$(losetup -f --show "$here/image")
  innocent open /stage/beside create write 100 fsync
  # On one CPU the loop device's worker completes the request itself.
  expect '{"role": "set", "comm": "^kworker/", "pids": [null], "frames": "blk_update_request"}'
  ask fsync -- act open "$disk" write repeat 4 write 65536 fsync
}

# Which rule.

incident_low_port() {
  innocent socket tcp bind 0.0.0.0 81 listen
  expect_denial capability CAP_NET_BIND_SERVICE '"namespace": "user:[4026531837]"'
  ask bind -- act user 1000 socket tcp bind 0.0.0.0 80
}

incident_new_link() {
  innocent user 1000
  expect_denial capability CAP_NET_ADMIN
  ask -- "${as_user[@]}" ip link set lo mtu 9000
}

incident_mount_as_user() {
  innocent chdir "$here"
  expect_denial capability CAP_SYS_ADMIN
  ask mount -- setpriv --bounding-set -sys_admin mount -t tmpfs none "$here"
}

incident_capability_of_inner_namespace() {
  innocent socket raw
  expect_denial capability CAP_NET_RAW '"namespace": "user:[4026531837]"'
  ask socket -- act unshare user socket raw
}

incident_signal_to_other_user() {
  innocent user 1001
  expect_denial capability CAP_KILL
  ask kill -- act user 1000 kill "$started" 15
}

incident_closed_folder() {
  mkdir -p "$here/outer/closed/inner"
  touch "$here/outer/closed/inner/file"
  chown 7:8 "$here/outer/closed"
  chmod 750 "$here/outer/closed"
  chmod 600 "$here/outer/closed/inner/file"
  expect_denial mode "$here/outer/closed" '"mode": "0750", "owner": 7, "group": 8'
  ask -- "${as_user[@]}" cat "$here/outer/closed/inner/file"
}

incident_file_in_chroot() {
  mkdir -p "$here/etc"
  mount -t tmpfs none "$here/etc"
  touch "$here/etc/settings"
  chmod 444 "$here/etc/settings"
  expect_denial mode /etc/settings '"mode": "0444"'
  ask openat -- act chroot "$here" user 1000 open /etc/settings write
}

incident_no_execute_bit() {
  cat "$(command -v act)" >"$here/program"
  innocent open "$here/program" read
  expect_denial mode "$here/program" '"mode": "0644"'
  ask execve -- act exec "$here/program"
}

incident_seccomp() {
  innocent deny-chdir 1
  expect_denial seccomp SECCOMP_RET_ERRNO
  ask -- act deny-chdir 13 chdir /
}

incident_landlock() {
  touch "$here/file"
  innocent open "$here/file" read
  expect_denial lsm landlock
  ask openat -- act landlock open "$here/file" read
}

incident_apparmor() {
  touch "$here/secret"
  mount -t securityfs none /sys/kernel/security
  apparmor_parser -qr <<<"profile guarded { file, deny $here/secret r, } profile other { file, }"
  innocent tell /proc/self/attr/apparmor/current 'changeprofile other' open "$here/secret" read
  expect_denial lsm apparmor
  ask openat -- act tell /proc/self/attr/apparmor/current 'changeprofile guarded' open "$here/secret" read
}

# Which limit.

incident_open_files() {
  innocent limit nofile 9
  expect_denial limit RLIMIT_NOFILE '"value": 16, "used": 16'
  ask openat -- act limit nofile 16 repeat 20 open / read
}

incident_processes_of_user() {
  cgroup roomy pids.max 100
  innocent user 1002
  expect_denial limit RLIMIT_NPROC '"value": 4, "used": 4'
  ask clone -- act tell /sys/fs/cgroup/roomy/cgroup.procs 0 limit nproc 4 user 1002 repeat 9 fork
}

incident_tasks_of_cgroup() {
  cgroup outer pids.max 3 cgroup.subtree_control +pids
  cgroup outer/inner pids.max 50
  cgroup beside pids.max 2
  expect_denial limit pids.max '"cgroup": "/outer", "value": 3, "used": 3'
  ask -- act limit nproc 40 tell /sys/fs/cgroup/outer/inner/cgroup.procs 0 repeat 9 fork
}

incident_file_size() {
  innocent limit fsize 50
  expect_denial limit RLIMIT_FSIZE '"value": 100'
  ask write -- act ignore 25 limit fsize 100 open "$here/file" create repeat 3 write 100
}

incident_address_space() {
  innocent limit as 9000000
  expect_denial limit RLIMIT_AS '"value": 50000000'
  ask mmap -- act limit data 90000000 limit as 50000000 map-memory 60000000
}

incident_message_size() {
  setting kernel.msgmnb 5000
  setting kernel.msgmax 100
  expect_denial limit kernel.msgmax '"value": 100'
  ask msgsnd -- act message 200
}

incident_protected_link() {
  chmod 1777 "$here"
  ln -s /etc/passwd "$here/link"
  chown -h 1001 "$here/link"
  setting fs.protected_hardlinks 1
  setting fs.protected_symlinks 1
  expect_denial limit fs.protected_symlinks '"value": 1'
  ask openat -- act user 1000 open "$here/link" read
}

# Failures that are no return value.

incident_killed() {
  innocent
  start bash -c 'echo; until [[ -s $0 ]]; do sleep 0.1; done; kill -KILL "$(<"$0")"; sleep 99' "$here/pid"
  culprits=("$started")
  start bash -c 'echo; while :; do sleep 9 & sleep 0.2; kill -KILL $!; done'
  expect_parties sent '"signal": "SIGKILL"'
  ask -- bash -c 'echo $$ >"$0"; exec sleep 30' "$here/pid"
}

incident_cut_file() {
  expect '{"signal": "SIGBUS", "reason": "byte 9000 of its mapping of data, and that file has only 100 bytes"}'
  ask -- act open "$here/other" create map 16384 open "$here/data" create truncate 16384 map 16384 truncate 100 load 9000
}

incident_null_pointer() {
  expect '{"signal": "SIGSEGV", "reason": "address 0x18, where nothing is mapped"}'
  ask -- act load 24
}

incident_broken_pipe() {
  ask -- bash -c 'echo $$ >"$0"; exec act broken-pipe write 1' "$here/pid"
  culprits=("$(<"$here/pid")")
  expect_parties sent '"signal": "SIGPIPE", "frames": "pipe_write"'
}

incident_out_of_memory() {
  cgroup tight memory.max $((16 << 20)) cgroup.subtree_control +memory
  cgroup tight/inner memory.max $((64 << 20))
  expect "{\"signal\": \"SIGKILL\", \"denied_by\": {\"name\": \"memory.max\", \"cgroup\": \"/tight\", \"value\": $((16 << 20))}}"
  ask -- act tell /sys/fs/cgroup/tight/inner/cgroup.procs 0 use-memory 40
}

incident_ring_write_to_reader() {
  innocent open /etc/passwd read ring read
  expect '{"args": {"user_data": 77}, "error": "-EBADF", "line": "f_mode & mode"}'
  ask -- act open /etc/passwd read ring write
}

incident_ring_syncs_pipe() {
  innocent open "$here/file" create ring fsync
  expect '{"args": {"user_data": 77}, "error": "-EINVAL", "line": "f_op->fsync"}'
  ask -- act broken-pipe ring fsync
}

# Dropped packets. Those to port 9 are innocent.

# expect_drop DESTINATION ARGS_JSON [MORE_JSON]
expect_drop() {
  expect "{\"destination\": \"$1\", \"args\": {$2}${3:+, $3}}"
  start bash -c 'echo; while sleep 0.5; do act socket udp connect 127.0.0.1 9 write 1; done'
}

# handle_of TEXT: of the rule that has it, as nft gives it.
handle_of() { nft -a list ruleset | sed -n "/$1/s/.*# handle //p"; }

incident_firewall_rule() {
  firewall 'table inet wall {
    chain inner { udp dport 7001 drop; udp dport 7002 counter drop; udp dport 7003 drop; }
    chain in { type filter hook input priority 0; udp dport 7000 drop; jump inner; }
  }'
  expect_drop 127.0.0.1:7002 "\"table\": \"wall\", \"chain\": \"inner\", \"handle\": $(handle_of 7002)"
  ask drop -- act socket udp connect 127.0.0.1 7001 write 1 connect 127.0.0.1 7002 write 1
}

incident_firewall_policy() {
  firewall 'table ip strict {
    chain first { type filter hook input priority -1; udp dport 7005 drop; }
    chain inner { udp dport 7006 drop; }
    chain second { type filter hook input priority 0; policy drop; udp dport 9 accept; icmp type 3 accept; goto inner; }
  }'
  expect_drop 127.0.0.1:7004 '"table": "strict", "chain": "second", "policy": "drop", "handle": null'
  ask drop -- act socket udp connect 127.0.0.1 7004 write 1
}

incident_full_socket() {
  innocent socket udp small-buffer bind 127.0.0.1 7007
  expect_drop 127.0.0.1:7007 '"reason": "SOCKET_RCVBUFF"' '"line": "rcvbuf"'
  ask drop -- act socket udp connect 127.0.0.1 7007 repeat 6 write 1000
}

incident_no_listener() {
  innocent socket udp bind 127.0.0.1 7008
  expect_drop 127.0.0.1:7008 '"reason": "NO_SOCKET", "protocol": "TCP"' '"line": "sk"'
  ask drop -- act socket tcp connect 127.0.0.1 7008
}

# A pair of devices, until the incident is over. The far one is in the network of the task $started.
two_networks() {
  load veth
  innocent unshare net
  ip link add near type veth peer name far netns "$started"
  echo 'ip link del near 2>/dev/null' >>undo
  ip address add 10.1.0.1/24 dev near
  ip link set near up
  far=(nsenter -t "$started" -n)
  "${far[@]}" ip address add 10.1.0.2/24 dev far
  "${far[@]}" ip link set far up
}

incident_reverse_path() {
  two_networks
  setting net.ipv4.conf.all.rp_filter 1
  "${far[@]}" ip address add 10.7.7.7/32 dev far
  "${far[@]}" ip neighbour add 10.1.0.1 dev far lladdr "$(</sys/class/net/near/address)"
  innocent socket udp bind 10.1.0.1 7009
  expect_drop 10.1.0.1:7009 '"reason": "IP_RPFILTER", "device": "near"'
  ask drop -- "${far[@]}" act socket udp bind 10.7.7.7 7010 connect 10.1.0.1 7009 write 1
}

incident_full_queue() {
  two_networks
  load sch_tbf
  start "${far[@]}" act socket udp bind 10.1.0.2 7011 hold
  tc qdisc add dev near root tbf rate 8kbit burst 1600 limit 1600
  "${far[@]}" act socket udp connect 10.1.0.1 9 write 1 sleep 100
  expect_drop 10.1.0.2:7011 '"device": "near"' '"reason": "QDISC"'
  ask drop -- act socket udp connect 10.1.0.2 7011 repeat 8 write 1000
}

# These were written once the code was final, so no rule was fitted to them.

incident_unseen_port_of_ipv6() {
  innocent socket tcp bind 127.0.0.1 8020 listen
  innocent socket udp6 bind ::1 8020
  culprit socket tcp6 bind ::1 8020 listen
  expect_parties holds '"reason": "::1.:8020"'
  ask bind -- act socket tcp6 bind ::1 8020
}

incident_unseen_udp_wildcard() {
  innocent socket udp bind 0.0.0.0 8022
  culprit socket udp6 bind :: 8021
  expect_parties holds
  ask -- act socket udp bind 127.0.0.1 8021
}

incident_unseen_inherited_socket() {
  innocent socket tcp bind 0.0.0.0 8024 listen fork
  culprit socket tcp bind 0.0.0.0 8023 listen fork
  culprits+=("$(xargs <"/proc/$started/task/$started/children")")
  expect_parties holds
  ask bind -- act socket tcp bind 0.0.0.0 8023
}

incident_unseen_bound_without_listening() {
  innocent socket tcp bind 127.0.0.2 8025 listen
  culprit socket tcp bind 127.0.0.1 8025
  expect_parties holds '"reason": "bound to 127.0.0.1:8025"'
  ask bind -- httpd -f -p 127.0.0.1:8025
}

incident_unseen_lock_of_open_file() {
  innocent open "$here/table" create flock exclusive
  innocent open "$here/table" create open-file-lock write 0 5
  culprit open "$here/table" create open-file-lock read 5 5
  expect_parties holds '"reason": "read lock on bytes 5 to 9"'
  ask -- act open "$here/table" create lock write 7 1
}

incident_unseen_overwritten_program() {
  cp "$(command -v act)" "$here/program"
  innocent open "$here/program" read
  start "$here/program" hold && culprits=("$started")
  start "$here/program" hold && culprits+=("$started")
  expect_parties holds
  ask -- dd if=/dev/zero "of=$here/program" count=1
}

incident_unseen_mount_with_root() {
  mount -t tmpfs none "$here"
  innocent chroot /stage chdir /
  culprit chroot "$here"
  expect_parties holds
  ask -- umount "$here"
}

incident_unseen_refused_ipv6() {
  innocent socket tcp bind 127.0.0.1 8026 listen
  expect '{"role": "set", "pids": [null], "frames": "tcp_reset|tcp_done_with_error"}'
  ask -- act socket tcp6 connect ::1 8026
}

incident_unseen_change_of_owner() {
  touch "$here/file"
  chown 1000 "$here/file"
  innocent open "$here/file" read
  expect_denial capability CAP_CHOWN
  ask -- "${as_user[@]}" chown 1001 "$here/file"
}

incident_unseen_chroot_as_user() {
  innocent chroot "$here"
  expect_denial capability CAP_SYS_CHROOT
  ask chroot -- "${as_user[@]}" chroot "$here" true
}

incident_unseen_host_name() {
  innocent unshare user
  expect_denial capability CAP_SYS_ADMIN
  ask sethostname -- "${as_user[@]}" hostname other
}

incident_unseen_folder_without_write() {
  mkdir -m 555 "$here/fixed"
  mkdir -m 500 "$here/beside"
  expect_denial mode "$here/fixed" '"mode": "0555", "owner": 0'
  ask -- "${as_user[@]}" mkdir "$here/fixed/new"
}

incident_unseen_landlock_folder() {
  innocent mkdir "$here/other"
  expect_denial lsm landlock
  ask mkdir -- act landlock mkdir "$here/new"
}

incident_unseen_locked_memory() {
  innocent limit memlock 4096
  expect_denial limit RLIMIT_MEMLOCK '"value": 8192'
  ask mlock -- prlimit --memlock=8192 act user 1000 map-memory 65536 mlock 65536
}

incident_unseen_data_size() {
  innocent limit data 7000000
  expect_denial limit RLIMIT_DATA '"value": 20000000'
  ask mmap -- prlimit --as=900000000 --data=20000000 act map-memory 30000000
}

incident_unseen_depth_of_cgroups() {
  cgroup shallow cgroup.max.depth 1 cgroup.max.descendants 9
  cgroup shallow/inner cgroup.max.depth 5
  expect_denial limit cgroup.max.depth '"cgroup": "/shallow", "value": 1'
  ask mkdir -- mkdir /sys/fs/cgroup/shallow/inner/deeper
}

incident_unseen_protected_hard_link() {
  chmod 777 "$here"
  touch "$here/file"
  setting fs.protected_symlinks 1
  setting fs.protected_hardlinks 1
  expect '{"denied_by": {"kind": "capability", "name": "CAP_FOWNER", "alternative": "fs.protected_hardlinks"}}'
  ask -- "${as_user[@]}" ln "$here/file" "$here/link"
}

incident_unseen_store_to_read_only_mapping() {
  expect '{"signal": "SIGSEGV", "reason": "mapping of data does not allow, which is r--"}'
  ask -- act open "$here/other" create truncate 4096 map 4096 open "$here/data" create truncate 4096 map 4096 store 8
}

incident_unseen_terminated() {
  start bash -c 'echo; until [[ -s $0 ]]; do sleep 0.1; done; kill -CONT "$(<"$0")"; sleep 99' "$here/pid"
  start bash -c 'echo; until [[ -s $0 ]]; do sleep 0.1; done; sleep 0.3; kill "$(<"$0")"; sleep 99' "$here/pid"
  culprits=("$started")
  expect_parties sent '"signal": "SIGTERM"'
  ask -- bash -c 'echo $$ >"$0"; exec sleep 30' "$here/pid"
}

incident_unseen_firewall_of_output() {
  firewall 'table ip6 other { chain out { type filter hook output priority 0; tcp dport 7021 drop; }; }
    table ip egress { chain out { type filter hook output priority 0; tcp dport 7022 drop; tcp dport 7020 drop; }; }'
  expect_drop 127.0.0.1:7020 "\"table\": \"egress\", \"chain\": \"out\", \"handle\": $(handle_of 7020)"
  ask drop -- act socket tcp give-up-soon connect 127.0.0.1 7020
}
