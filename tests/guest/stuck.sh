# shellcheck shell=bash disable=SC2154,SC2016
# --stuck on tasks that hung before it was started, against what those tasks logged themselves.

# shellcheck source=tests/guest/lib/waiting_tasks.sh
source "$library/waiting_tasks.sh"

prepare() {
  local tool
  build_waiting_tasks
  for tool in dmsetup losetup mke2fs; do cp -L "$(PATH=$PATH:/usr/sbin:/sbin command -v $tool)" .; done
  allow_seconds 120
}

# waiter NAME STEP...: an actor that sleeps in one of these steps.
waiter() {
  actor "$1" ready "${@:2}"
  wait_until is_asleep "$started"
}
is_asleep() { ! grep -q 'State:.R' "/proc/$1/status"; }

look() { attempt probe --debug-dir debug --format=json --stuck "$@"; }
# about TID FILTER
about() { query "map(select(.tid == $1))[0] | $2"; }

test_stopped_holder() {
  local holder first start=${EPOCHREALTIME/./} waited
  actor innocent open other create flock exclusive
  actor holder open lock create flock exclusive && holder=$started
  kill -STOP "$holder"
  waiter victim open lock read wait-flock && first=$started
  for _ in 1 2 3; do waiter victim open lock read wait-flock; done
  sleep 1
  look
  check_equal "a stopped holder, also for those queued behind others" \
    "$(query 'map(select(.comm == "victim") | .parties | map([.pid, .how])) | [length, unique]')" "[4,[[[$holder,\"holds it, and is stopped\"]]]]"
  check_equal "the call and its arguments" "$(about "$first" '[.system_call, .args_text.fd, .args_text.cmd, .deadlock]')" \
    "[\"flock\",\"3<$PWD/lock>\",\"LOCK_EX\",false]"
  waited=$(about "$first" '.waited_ns / 1000 | floor')
  check_equal "it has waited a second, and not longer than it exists" "$((waited >= 1000000 && waited < ${EPOCHREALTIME/./} - start))" 1
  attempt probe --stuck --record stuck.rec
  check_match "they are shown once" "$(grep -c '^victim' <<<"$out") $out $err" '^1 .*3 other tasks wait for the same.* [0-9]+ other sleepers were left out'
  check_equal "--report gives the same" "$out" "$(probe --report stuck.rec 2>/dev/null)"
  attempt probe --format=json --why flock --slower-than 100ms --duration 2
  check_equal "a pending call gets the same answer" "$(about "$first" '[.pending, .parties[].pid]')" "[true,$holder]"
  look -p "$(head -n 1 started)"
  check_equal "-p shows any wait" "$(query 'map([.comm, .system_call, .parties])')" '[["innocent","pause",[]]]'
  end_actors
}

test_other_locks() {
  local holder
  touch leased
  actor holder ignore 29 open leased read lease open table create lock write 5 5 && holder=$started
  actor innocent open table create lock write 0 5
  waiter lessee open leased write
  waiter ranger open table create wait-lock write 7 1
  holding writer 'w0 s99000 W0'
  holding reader 'r0 R0'
  look
  check_equal "a lease, a record lock and an rwsem" "$(query 'map(select(.parties != []) | [.comm, .parties[].comm]) | sort')" \
    '[["lessee","holder"],["ranger","holder"],["reader","writer"]]'
  check_equal "with the lines of both, and the lock" "$(about "$started" '[.waits_at.line, .access, .parties[0].frames[0].line]')" \
    "[$(marked reader waits.c),\"&table_lock\",$(marked sleep waits.c)]"
  end_actors
  holding reader 'r0 s99000 R0'
  holding writer 'w0 W0'
  look
  check_match "readers are not named" "$(about "$started" '[.parties, .reason]')" '^\[\[\],.*held by 1 reader, and the kernel does not know who'
  end_actors
}

test_pthread_deadlock() {
  local one other kind
  for kind in plain inheriting; do
    actor threads deadlock $kind
    read -r one other <deadlock.log
    wait_until is_asleep "$one" && wait_until is_asleep "$other"
    look
    if [[ $kind == plain ]]; then
      check_equal "two threads in a pthread deadlock" "$(query 'map(select(.deadlock) | [.tid, .parties[].tid]) | sort')" "[[$one,$other],[$other,$one]]"
    else
      check_equal "a PI futex has its owner, and is no deadlock" "$(about "$other" '[.parties[].tid, .deadlock]')" "[$one,false]"
    fi
    end_actors
  done
}

test_devices() {
  local disk module
  for module in loop dm-mod; do find /lib/modules/ -name "$module.ko*" -exec insmod {} \; 2>/dev/null; done
  mkdir frozen
  truncate -s 8M image raw
  ./mke2fs -q -t ext4 image
  disk=$(./losetup -f --show image)
  mount "$disk" frozen
  fsfreeze --freeze frozen
  waiter maker mkdir frozen/folder
  look
  check_match "a frozen file system" "$(about "$started" '[.system_call, .parties, .reason]')" \
    "^.\"mkdir(at)?\",..,\"It waits for a frozen file system. That is the ext4 on ${disk##*/}[.]"
  fsfreeze --unfreeze frozen

  ./dmsetup create --noudevsync slow --table "0 8192 linear $(./losetup -f --show raw) 0"
  ./dmsetup suspend --noudevsync slow
  waiter reader open /dev/dm-0 read read 4096
  look
  check_match "a suspended device" "$(about "$started" '[.system_call, .reason]')" '"read","The device-mapper device slow is suspended'
  ./dmsetup resume --noudevsync slow
  end_actors
}

test_deadlock_in_kernel() {
  local owners=() filter='map(select(.deadlock) | [.tid, .parties[].tid]) | sort'
  dmesg -c >/dev/null
  holding one 'm0 s1000 m1'
  holding other 'm1 m0'
  holding bystander 'm0'
  sleep 1.5
  mapfile -t owners < <(dmesg | sed -n 's/.*waits: \([0-9]*\) has mutex.*/\1/p')
  look
  check_equal "an ABBA deadlock" "$(query "$filter")" "[[${owners[0]},${owners[1]}],[${owners[1]},${owners[0]}]]"
  check_equal "a task behind it is not part of it" "$(about "$started" '[.deadlock, .waits_at.line, .parties[0].tid, .parties[0].parties[0].tid]')" \
    "[false,$(marked mutex waits.c),${owners[0]},${owners[1]}]"
  hide_debug_files
  attempt probe --format=json --stuck
  check_equal "also with only BTF" "$(query "$filter")" "[[${owners[0]},${owners[1]}],[${owners[1]},${owners[0]}]]"
  show_debug_files
  attempt probe --debug-dir debug --stuck
  check_contains "it is named as one" "$out" "which is held by other/${owners[1]}. This is a deadlock."
  end_actors
}

run() {
  insmod module/waits.ko
  : >started
  test_stopped_holder
  test_other_locks
  test_pthread_deadlock
  test_devices
  test_deadlock_in_kernel
  rmmod waits
}
