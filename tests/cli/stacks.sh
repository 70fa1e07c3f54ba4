#!/usr/bin/env bash
# --stacks and the example collector, on a process that the suite starts. Kernel frames are for tests/guest/stacks.sh.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

STACKS=$TESTDATA/stacks
g++ -g -O2 -fomit-frame-pointer -I"$REPOSITORY/include" -c "$STACKS"/{server,layers}.cc
g++ server.o layers.o -o server
g++ server.o layers.o -o sparse -Wl,-z,max-page-size=0x200000
mkfifo input

# wait_for FILE PATTERN: until that file of the server's main thread has it.
wait_for() {
  for _ in {1..3000}; do
    if grep -q "$2" "/proc/$server/$1"; then return; else sleep 0.01; fi
  done
  return 1
}

# start_server COMMAND...: as $server, which reads what is written to descriptor $input.
start_server() {
  "$@" <input &
  server=$!
  disown
  exec {input}>input
  on_exit "kill -9 $server; rm -f /tmp/perf-$server.map"
  wait_for wchan pipe_read
}

# Yama lets only root, or an ancestor, pause a process.
if [[ $EUID != 0 && $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) == [123] ]]; then
  skip "stacks of another process" "ptrace is not allowed here"
  exit
fi
start_server ./server with-a-spinner
spinner=$(find "/proc/$server/task" -mindepth 1 -maxdepth 1 ! -name "$server" -printf %f)
wait_for "task/$spinner/comm" spin

expect_layers() { expect_equal "$1" "$(sed -f "$STACKS/layers.sed" <<<"$out")" "$(awk "${@:2}" -f "$STACKS/lines.awk" "$STACKS/layers.cc")"; }
states() { awk '/^(State|TracerPid):/ { print $2 }' "/proc/$server/status" "/proc/$server/task/$spinner/status" | xargs; }

run "$PROBE" --stacks "$server" --no-privacy
expect_layers "native, inlined, JIT and label frames are in the order of the calls"
expect_match "each thread is whole, under its name" "$status $out" \
  "^0 server/$server.* main at .* _start .*"$'\n'"spin.x1bner/$spinner.* spin at .*clone"
expect_contains "a dynamic string is escaped" "$out" '    spin: \x1b[2J"\x0a [label work, line '
wait_for status '^State:.S'
expect_equal "both threads resume, with no tracer" "$(states)" "S 0 R 0"

run "$PROBE" --stacks "$server"
expect_layers "by default, only the public string is shown" -v privacy=1
run "$PROBE" --stacks "$server" --no-privacy --privacy
expect_layers "--privacy names the default" -v privacy=1
run "$PROBE" --stacks "$server" --format=json
expect_lacks "also in JSON" "$out" hunter2

run "$PROBE" --stacks "$server" --no-privacy --format=json
expect_equal "JSON has a thread a line" "$(jq -c '[.pid, .tid, .comm, .stack_error]' <<<"$out" | sort)" \
  "$(printf '%s\n' "[$server,$server,\"server\",null]" "[$server,$spinner,\"spin\\u001bner\",null]" | sort)"
expect_equal "and each frame's kind" \
  "$(jq -r '.stack[] | select(.kind == "jit" or .inlined and .function == "parse" or .category == "network") |
    [.kind, .function, .dynamic] | join("|")' <<<"$out")" \
  $'native|parse|\njit|script: on request|\nlabel|serve request|/account?key=hunter2'
run "$PROBE" --stacks "$server" --format=folded
expect_match "folded stacks start at the outermost frame" "$out" \
  'server;_start;.*;main;serve;serve request;script: on request;called_from_script;run callback;parse;parse body;wait_for_input;[^ ]* 1'

build_with_library collector "$REPOSITORY/Documentation/examples/collector.cc" -s -Wall -Wextra -Werror \
  -Wno-missing-field-initializers
run ./collector "$server"
expect_contains "the example collector prints the stack" "$(paste -sd '|' <<<"$out")" \
  'wait_for_input|[parse body] chapter one|parse|[run callback] |called_from_script|script: on request|[serve request] |serve|main|'

wait_until_stopped() { wait_for status '^State:.T' && wait_for "task/$spinner/status" '^State:.T'; }
kill -STOP "$server"
wait_until_stopped
run "$PROBE" --stacks "$server" --no-privacy
expect_layers "a stopped process has the same stack"
wait_until_stopped || true
expect_equal "and stays stopped" "$(states)" "T 0 T 0"

printf 'no number\n\n0 0 empty\nffffffffffffffff 10 wraps\n' >"/tmp/perf-$server.map"
run "$PROBE" --stacks "$server"
expect_match "JIT code that the map does not name is an address" "$status $out" \
  $'^0 .*called_from_script at [^\n]*\n    0x[0-9a-f]+\n    serve request'

kill -CONT "$server"
exec {input}>&-
wait_for status '^State:.Z'
run "$PROBE" --stacks "$server"
expect_match "a thread outlives the main one" "$status $out" "^0 .*/$spinner.*label work.* spin at "

start_server ./sparse
run "$PROBE" --stacks "$server" --no-privacy
expect_layers "JIT code in a hole between an image's segments is not that image's"

gcc -g -w "$STACKS/deep.c" -o deep
# stack_of CALLS BYTES
stack_of() {
  start_server prlimit --stack=$((16 << 20)) ./deep "$@"
  run "$PROBE" --stacks "$server" --format=json
}
DEPTH='"\([.stack[] | select(.function == "descend")] | length) \(.stack_error)"'
# The C library's own frames differ in number between its versions, so eu-stack counts them. A fixed
# number of calls is either short of the limit with one version, or over it with another.
stack_of 1 1
frames=$(eu-stack -q -p "$server" | grep -c '^#')
below=$(eu-stack -p "$server" | sed -n 's/^#\([0-9]*\) .* descend$/\1/p')
most_calls=$((4096 - (frames - 1)))
stack_of $most_calls 1
expect_json "a stack of 4,096 frames is whole" "$DEPTH" "$most_calls null"
stack_of $((most_calls + 1)) 1
expect_json "one more is cut, with a note" "$DEPTH" "$((most_calls + 1)) the stack has over 4096 frames"
stack_of 4100 1
expect_json "a deeper one keeps its innermost 4,096" "$DEPTH" "$((4096 - below)) the stack has over 4096 frames"
stack_of 8 1000000
expect_json "a stack of nearly 8 MiB is whole" "$DEPTH" "8 null"
stack_of 10 1000000
expect_json "a larger one is cut, with a note" "$DEPTH" "9 the next frame is outside the 8192 KiB of stack that were copied"

gcc -O2 -fno-omit-frame-pointer -s "$STACKS/lost_caller.c" -o lost_caller
start_server ./lost_caller
run "$PROBE" --stacks "$server"
expect_contains "a caller that cannot be found is not blamed on a return probe" "$out" "nothing says how to unwind the last frame"

run "$PROBE" --stacks 4194305
expect_error "a process that does not exist is named" 253 4194305
