# shellcheck shell=bash disable=SC2154
# The tasks of tests/guest/waits.sh and stuck.sh: testdata/why/act.c, and the module of testdata/waits.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"
# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

# On the host. The folder `debug` is one for --debug-dir.
build_waiting_tasks() {
  local id
  compile gcc -w -pthread -o act "$repository/testdata/why/act.c"
  build_module waits
  id=$(build_id_of module/waits.ko)
  install -D module/waits.ko "debug/.build-id/${id:0:2}/${id:2}.debug"
  cp "$repository/testdata/waits/waits.c" .
  bring_jq
}

# In the guest.

# actor NAME STEP...: it is $started, and has come to its step `ready`. It stays after its last step.
actor() {
  exec {output}< <(exec ./act name "$@" hold)
  started=$!
  echo $started >>started
  read -r -t 60 _ <&"$output"
}

# holding NAME STEPS: an actor that has begun these steps of the module.
holding() {
  actor "$1" ready kernel "$2"
  wait_until grep -q take_step "/proc/$started/stack"
}

end_actors() {
  xargs -r kill -KILL <started 2>/dev/null || true
  : >started
}
