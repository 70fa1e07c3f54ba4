# shellcheck shell=bash disable=SC2154
# Adding and deleting when things go wrong. It ends in a lockdown, which lasts until the guest stops: run it alone.

prepare() {
  gcc -O1 -o as_nobody "$repository/testdata/trace/as_nobody.c"
  allow_seconds 900
}

# Another tool's probes, one of them in our group. Every test ends by checking that they are as they were.
bystanders=$'p:hand/bystander vfs_mkdir\nr16:probe/bystander vfs_mkdir'
ours() { grep -v '/bystander ' "$tracefs/kprobe_events" || true; }
our_count() { grep -vc '/bystander ' "$tracefs/kprobe_events" || true; }

# Over a thousand inlined copies. With names this long, what -v says of them is more than a pipe holds.
long_name=crowd_with_a_name_that_is_nearly_as_long_as_the_kernel_allows
crowd=(--max-probes=5000 --add "${long_name}1=list_add_tail" --add "${long_name}2=list_del")

test_two_adding_one_name() {
  local racer sites statuses=''
  sites=$(probe -D dont_mount | wc -l)
  for racer in 1 2 3; do probe -q --add dont_mount 2>/dev/null & racers[racer]=$!; done
  for racer in 1 2 3; do wait "${racers[racer]}" && statuses+=$'0\n' || statuses+=$?$'\n'; done
  check_equal "of three adds of one name, one wins and the others are EEXIST" \
    "$(sort <<<"$statuses" | xargs); $(our_count)" "0 239 239; $sites"
  for racer in 1 2 3; do probe -q -f --add dont_mount & done
  wait
  check_equal "with -f, each gets a name of its own" "$(ours | cut -d' ' -f1 | sort | uniq -c | xargs)" \
    "$(printf "$sites p:probe/dont_mount%s\n" '' _1 _2 _3 | xargs)"
}

# churn EVENT: add and delete it, and print what goes wrong.
churn() {
  for _ in 1 2 3 4 5; do
    probe -q --add "$1=dont_mount" || echo "add: $?"
    [[ -d $tracefs/events/probe/$1 ]] || echo "$1 is missing"
    probe -q --del "$1" || echo "delete: $?"
  done
}

test_two_adding_and_deleting() {
  churn left >left.log 2>&1 &
  churn right >right.log 2>&1
  wait
  check_equal "two commands add and delete at once" "$(cat left.log right.log; ours)" ""
}

# -v tells of each write. Nobody reads on after the tenth, so the full pipe holds the command until it has the signal.
# add_until SIGNAL
add_until() {
  local pid line written=0
  rm -f messages && mkfifo messages
  set -m # Else a command in the background ignores SIGINT.
  probe -v "${crowd[@]}" 2>messages &
  pid=$! status=0
  set +m
  {
    while ((written < 10)) && read -r line; do [[ $line != *"Writing event"* ]] || written=$((written + 1)); done
    midway=$(our_count)
    kill "-$1" $pid
    err=$(tail -n 5)
  } <messages
  wait $pid || status=$?
}

test_signals() {
  local signal midway
  for signal in INT TERM HUP; do
    add_until $signal
    check_match "SIG$signal during an add takes back what was written" "$midway, then $(our_count); status $status" \
      '^[1-9][0-9]*, then 0; status [1-9]'
    check_contains "SIG$signal: it says so" "$err" "Nothing was installed"
    : >"$tracefs/kprobe_events" && echo "$bystanders" >>"$tracefs/kprobe_events"
  done
}

test_reader_leaves() {
  probe -v "${crowd[@]}" 2>&1 | grep -m 10 -c 'Writing event' >/dev/null || true
  check_match "an add whose messages lose their reader is whole or nothing" "$(our_count)" \
    "^(0|$(probe -q "${crowd[@]/--add/-D}" | wc -l))\$"
}

test_a_thousand_sites() {
  local sites
  attempt probe "${crowd[@]}"
  sites=$(our_count)
  note "$sites sites"
  check_equal "over 1,000 sites are added" "$status $((sites >= 1000))" "0 1"
  attempt probe -l 'crowd*'
  check_equal "each is listed with its file" "$(grep -c '@.*\.[ch]' <<<"$out")" "$sites"
  attempt probe --del 'crowd*'
  check_equal "and all are removed" "$status $(our_count)" "0 0"
}

test_module_unloaded() {
  load_tun
  probe -q -m tun --add tun_chr_open
  echo 1 >"$tracefs/events/probe/tun_chr_open/enable"
  : </dev/net/tun
  rmmod tun
  attempt probe -l --long tun_chr_open
  check_contains "a module is unloaded under an enabled probe: its source is listed" "$status $out" drivers/net/tun.c
  check_contains "--long says that the module is gone" "$out" "not loaded"
  attempt probe --del tun_chr_open
  check_equal "it is still enabled, and so stays" "$status $(our_count)" "240 1"
  echo 0 >"$tracefs/events/probe/tun_chr_open/enable"
  attempt probe --del tun_chr_open
  check_equal "disabled, it is deleted" "$status $(our_count)" "0 0"
}

# check_refusals NAME STATUS TEXT [WRAPPER...]: adding, listing and deleting all end so.
check_refusals() {
  local action
  for action in --add=vfs_rmdir --list --del=bystander; do
    attempt "${@:4}" probe "$action"
    check_match "$1: ${action%=*} is refused" "$status $err" "^$2 .*$3"
  done
}

test_no_root() {
  cp "$(command -v probe)" /usr/bin # The suite's folder is root's alone.
  check_refusals "no root" 243 sudo ./as_nobody
  attempt ./as_nobody probe -D vfs_rmdir
  check_match "no root: -D works" "$status $out" '^0 p:probe/vfs_rmdir [^ ]+$'
}

test_tracefs_not_mounted() {
  umount /sys/kernel/debug/tracing 2>/dev/null || true
  umount "$tracefs"
  attempt probe --add by_debugfs=vfs_rmdir
  check_contains "only debugfs is mounted: its tracing folder is used" "$(cat /sys/kernel/debug/tracing/kprobe_events)" \
    probe/by_debugfs
  umount /sys/kernel/debug/tracing /sys/kernel/debug
  check_refusals "nothing is mounted, no root" 243 sudo ./as_nobody
  attempt probe --add mounted=vfs_rmdir
  check_equal "nothing is mounted: root mounts tracefs" "$status $(ours | cut -d' ' -f1 | xargs)" \
    "0 p:probe/by_debugfs p:probe/mounted"
}

test_full_disk() {
  local expected room
  expected=$(probe --no-index -D dont_mount)
  mkdir disk
  for room in 4k 1m; do
    mount -t tmpfs -o "size=$room,mode=700" small disk
    attempt env XDG_CACHE_HOME="$PWD/disk" probe -D dont_mount
    check_equal "an index with $room of room: the answer is the same" "$status $out" "0 $expected"
    attempt env XDG_CACHE_HOME="$PWD/disk" probe -D dont_mount
    check_equal "and again, from what did fit" "$status $out" "0 $expected"
    umount disk
  done
  mount -t tmpfs -o size=4k,mode=700 small disk
  attempt env XDG_CACHE_HOME="$PWD/disk" probe -m tun --index
  check_match "--index says that the disk is full" "$status $err" '^228 .*No space left'
}

# The kernel's lists cannot be opened under confidentiality, so the witness is opened before.
lock_down() {
  mount -t securityfs securityfs /sys/kernel/security
  echo integrity >/sys/kernel/security/lockdown
  attempt probe --add vfs_rmdir
  check_equal "lockdown=integrity allows an add" "$status $(our_count)" "0 1"
  probe -q --del vfs_rmdir
  {
    echo confidentiality >/sys/kernel/security/lockdown
    check_refusals lockdown=confidentiality 255 "locked down"
    check_equal "and nothing has changed" "$(cat <&3)" "$bystanders"
  } 3<"$tracefs/kprobe_events"
}

run() {
  local test touched=''
  for test in two_adding_one_name two_adding_and_deleting signals reader_leaves a_thousand_sites module_unloaded no_root \
    tracefs_not_mounted full_disk; do
    echo "$bystanders" >>"$tracefs/kprobe_events"
    "test_$test"
    forget_attempt
    [[ $(grep '/bystander ' "$tracefs/kprobe_events") == "$bystanders" ]] || touched+=" $test"
    reset_tracing
  done
  check_equal "other people's probes are untouched throughout" "$touched" ""
  echo "$bystanders" >>"$tracefs/kprobe_events"
  lock_down
}
