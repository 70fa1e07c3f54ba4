# shellcheck shell=bash disable=SC2154,SC2031
# Who `--why --slower-than` blames for each slow call of testdata/waits/scenes.bash, beside busy bystanders.
# WHY_ONLY is a regular expression for whole names of scenes, and WHY_SAMPLE and WHY_SEED pick among those.

# shellcheck source=tests/guest/lib/waiting_tasks.sh
source "$library/waiting_tasks.sh"

prepare() {
  cp "$repository/testdata/waits/"{scenes.bash,chains.jq} .
  sed -n 's/^scene_\(.*\)() {$/-\t\1/p' scenes.bash | choose_cases | cut -f2 >names
  build_waiting_tasks
  slow_down_disk $((1 << 20))
  allow_seconds $((10 * $(wc -l <names)))
}

victim() {
  ./act name victim "$@" &
  echo $! >"scenes/$name.pid"
  wait $! || true
}

expect() {
  local chain
  for chain in "$@"; do
    while [[ $chain =~ @([a-z]+) ]]; do chain=${chain/"${BASH_REMATCH[0]}"/.:$(marked "${BASH_REMATCH[1]}" waits.c)\$}; done
    echo "$chain"
  done >"scenes/$name.expected"
}

play_scenes() {
  local name here tracer bystanders=()
  ./act name bystander nice 5 spin 9999999 &
  bystanders+=($!)
  ./act name bystander repeat 9999999 sleep 20 &
  bystanders+=($!)
  probe --debug-dir debug --format=json --record waits.rec --why --slower-than 200ms >answers 2>errors &
  tracer=$!
  wait_until grep -qs Tracing errors
  # shellcheck source=testdata/waits/scenes.bash
  source scenes.bash
  while read -r name; do
    here=$PWD/scenes/$name
    mkdir -p "$here"
    "scene_$name" </dev/null
    # The lines of a program are looked up while it still runs.
    wait_until grep -q "\"pid\":$(<"scenes/$name.pid")," answers || true
    wait_until_quiet
    end_actors
  done <names
  kill -TERM $tracer "${bystanders[@]}"
  wait $tracer "${bystanders[@]}" 2>/dev/null || true
}

# An actor that is killed in the module would keep its locks.
wait_until_quiet() {
  local pid
  while read -r pid; do wait_until is_done "$pid"; done <started
}
is_done() { [[ ! -e /proc/$1 ]] || grep -qs pause "/proc/$1/stack"; }

test_named_call() {
  local scene='./act name culprit open lock create flock exclusive sleep 900 & sleep 0.3; ./act open lock read wait-flock'
  attempt probe --why flock --slower-than 200ms -- sh -c "$scene"
  check_match "a call that is named gets its chain too, above its own lines" "$out" \
    'ms waiting for culprit/[0-9]+, which held the lock.*ms waiting for a timer.*> [a-z_]*lock_inode_wait:'
  attempt probe --format=json --why locks_lock_inode_wait --slower-than 200ms -- sh -c "$scene"
  check_equal "so does a function" "$(query '.[0].parties[0] | [.role, .comm]')" '["holds","culprit"]'
  attempt probe --why --slower-than 100ms -- ./act sleep 200 sleep 200
  check_match "calls that wait by design are one line" "$out" $'^Slow calls that wait by design: 2 clock_nanosleep.\nNo system call[^\n]*$'
}

# Without a name or a command, quick calls stay out of the ledger. These are the cases where that must not lose one.
test_whole_system() {
  local tracer restarted
  actor holder open lock create flock exclusive
  probe --format=json --why --slower-than 1s --comm victim >whole 2>whole.errors &
  tracer=$!
  wait_until grep -qs Tracing whole.errors
  ./act name victim open lock read wait-flock &
  restarted=$!
  for _ in 1 2 3; do sleep 0.5 && kill -STOP $restarted && sleep 0.1 && kill -CONT $restarted; done
  sleep 0.4
  end_actors
  wait $restarted
  actor holder open lock create flock exclusive
  actor victim ready open lock read wait-flock
  sleep 1.2
  kill -TERM $tracer
  wait $tracer 2>/dev/null || true
  out=$(<whole)
  check_equal "a call whose parts are all quick, and one that is pending" \
    "$(query 'map(select(.system_call == "flock") | [.pid, .pending, .remarks, .parties[0].comm])')" \
    "[[$restarted,false,[\"Signals interrupted it, and the kernel restarted it 3 times.\"],\"holder\"],[$started,true,[],\"holder\"]]"
  end_actors
}

run() {
  mount -t cgroup2 none /sys/fs/cgroup
  echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
  ip link set lo up
  insmod module/waits.ko
  mkdir scenes
  : >started
  sync
  play_scenes
  test_named_call
  test_whole_system
  rmmod waits
  umount /sys/fs/cgroup
  send_home answers errors waits.rec scenes/*.{pid,expected}
}

conclude() {
  local name verdict
  while read -r name; do
    printf '%s\t' "$name"
    jq -s "map(select(.tid == $(<"scenes/$name.pid"))) | max_by(.duration_ns)" answers |
      jq -r --rawfile expected "scenes/$name.expected" -f chains.jq
  done <names >verdicts
  while read -r verdict; do note "  $verdict"; done < <(grep -vP '\tright\t' verdicts)
  note "$(cut -f2 verdicts | sort | uniq -c | xargs)"
  check_equal "no answer names a wrong party" "$(grep -P '\twrong\t' verdicts || true)" ""
  check_at_least "90% name the task and the line" $((100 * $(grep -cP '\tright\t' verdicts) / $(wc -l <names))) 90
  check_equal "--report gives the same" "$(probe --format=json --report waits.rec 2>/dev/null | jq -c '[.waits, .parties]')" \
    "$(jq -c '[.waits, .parties]' answers)"
}
