# shellcheck shell=bash disable=SC2154,SC2016
# --cgroup with each live action, a party in a container, and reasons on a host with only BTF.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  compile gcc -w -o act "$repository/testdata/why/act.c"
  bring_jq
  allow_seconds 120
}

unit=/sys/fs/cgroup/system.slice/web.service

test_actions() {
  # Two tasks fail in the unit, one of them in a cgroup below it that is made later. Two others fail outside.
  local tasks=(sh -c 'mkdir -p $0/later
    for cgroup in $0 $0/later $0/.. $0/../other.service; do ./act tell $cgroup/cgroup.procs 0 name ${cgroup##*/} chdir /none; done
    rmdir $0/later' "$unit")
  attempt probe --format=json --cgroup web --why chdir -- "${tasks[@]}"
  check_equal "--why, by a unit's name" "$(query 'map(.comm)')" '["web.service","later"]'
  attempt probe --format=json --cgroup /system.slice/web.service --trace __x64_sys_chdir -- "${tasks[@]}"
  check_equal "--trace, by a path" "$(query 'map(.comm)')" '["web.service","later"]'
  attempt probe --format=json --cgroup web.service --steps __x64_sys_chdir -- "${tasks[@]}"
  check_equal "--steps" "$(query 'map(.comm)')" '["web.service","later"]'
  attempt probe --format=json --cgroup web --time __x64_sys_chdir -- "${tasks[@]}"
  check_equal "--time" "$(query '.[0].count')" 2
  attempt probe --format=json --cgroup web --cover __x64_sys_chdir -- "${tasks[@]}"
  check_equal "--cover" "$(query '.[-1].count')" 2
  attempt probe --cgroup wbe --why chdir -- true
  check_match "an unknown one gets the nearest" "$status $err" '^254 .*no cgroup.*/system.slice/web.service'
}

test_party_in_container() {
  local holder
  unshare -fp ./act tell $unit/cgroup.procs 0 socket tcp bind 0.0.0.0 80 listen hold >ready &
  wait_until test -s ready
  holder=$(pidof act)
  hide_debug_files
  attempt probe --format=json --record party.rec --why bind --rerun -- ./act socket tcp bind 0.0.0.0 80
  check_equal "with only BTF, a party has its cgroup and both PIDs" "$(query '.[0].parties | map([.pid, .own_pid, .cgroup])')" \
    "[[$holder,1,\"/system.slice/web.service\"]]"
  attempt probe --format=json --why openat --returns EMFILE --rerun -- ./act limit nofile 8 repeat 9 open / read
  check_equal "and a limit its name" "$(query '.[0].denied_by | [.name, .value]')" '["RLIMIT_NOFILE",8]'
  show_debug_files
  kill -KILL "$holder"
  wait $! 2>/dev/null || true
  send_home party.rec
}

run() {
  mount -t cgroup2 none /sys/fs/cgroup
  mkdir -p $unit ${unit%/*}/other.service
  test_actions
  test_party_in_container
  umount /sys/fs/cgroup
}

conclude() {
  attempt probe -k "$(vmlinux)" -s "$(kernel_folder source)" --report party.rec
  check_match "the recording gets its lines, and keeps the party" "$out" 'The port is held by act/[0-9]+.*@net/ipv4/inet_connection_sock.c'
}
