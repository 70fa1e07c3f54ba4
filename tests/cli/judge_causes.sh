#!/usr/bin/env bash
# The judges of staged incidents, of arguments and of wait chains, on made-up answers.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

# shellcheck disable=SC2016
builders='
  def silent: {pid: 1, args: {}, chain: [], parties: [], denied_by: null, reason: null, signal: null};
  def held($pids): silent + {reason: "It is held.", parties: [$pids[] | {role: "holds", pid: ., frames: []}]};
  def limited: silent + {reason: "It is limited.", denied_by: {kind: "limit", name: "pids.max", value: 3}};'

# expect_cause VERDICT NAME ANSWERS
expect_cause() {
  expect_equal "$1: $2" "$(jq -nc "$builders $3" | jq -rs --argjson expected "$expected" -f "$TESTDATA/why/causes.jq" | cut -f1)" "$1"
}

expected='{"role": "holds", "pids": [7, 8]}'
expect_cause right "all holders" 'held([8, 7])'
expect_cause unknown "only some" 'held([7])'
expect_cause unknown "no reason" silent
expect_cause unknown "no answer" empty
expect_cause wrong "a bystander among them" 'held([7, 8, 9])'
expect_cause wrong "a bystander in an earlier answer" 'held([9]), held([7, 8])'
expect_cause wrong "another role" 'held([7, 8]) | .parties[0].role = "sent"'
expect_cause wrong "a limit in their place" limited
expected='{"denied_by": {"name": "pids.max", "value": 3}}'
expect_cause right "the limit" limited
expect_cause unknown "without its value" 'limited | del(.denied_by.value)'
expect_cause wrong "another value" 'limited | .denied_by.value = 4'
expect_cause wrong "another limit" 'limited | .denied_by.name = "RLIMIT_NPROC"'

# expect_argument VERDICT OURS THEIRS
expect_argument() {
  expect_equal "$1: $2 beside $3" "$(jq -nc --arg ours "$2" --arg theirs "call([1, 2], $3) = -1" \
    '{system_call: "call", args_text: {first: "0x1", second: $ours}, $theirs}' |
    jq -r -f "$TESTDATA/failures/arguments.jq" | tail -n 1 | cut -f1)" "$1"
}

expect_argument same 4294967295 -1
expect_argument different 9 010
expect_argument same 'O_RDWR|O_CREAT' 'O_CREAT|O_RDWR'
expect_argument plainer 'O_RDWR|0x40' 'O_CREAT|O_RDWR'
expect_argument different 'O_RDWR|O_EXCL' 'O_CREAT|O_RDWR'
expect_argument same '"a, b"' '"a, b"'
expect_argument different '"a"' '"b"'
expect_argument different '3</a>' '3</b>'
expect_argument same '{AF_INET, 10.0.0.1:80}' '{sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("10.0.0.1")}'
expect_argument different '{AF_INET, 10.0.0.1:81}' '{sa_family=AF_INET, sin_port=htons(80), sin_addr=inet_addr("10.0.0.1")}'
expect_argument different '{.tv_sec = 1, .tv_nsec = 2}' '{tv_sec=1, tv_nsec=3}'

# expect_chain VERDICT NAME WAITS
expect_chain() {
  # shellcheck disable=SC2016
  local builders='def wait($kind; $comm; waits): {$kind, party: {$comm}, duration_ns: 10, waits_at: {function: "f", line: 3}, waits: [waits]};
    def timer: wait("timer"; null; empty);'
  expect_equal "$1: $2" "$(jq -nc "$builders {duration_ns: 10, waits: [$3]}" |
    jq -r --arg expected 'task:culprit:f:3 timer' -f "$TESTDATA/waits/chains.jq" | cut -f1)" "$1"
}

expect_chain right "the whole chain" 'wait("task"; "culprit"; timer)'
expect_chain unknown "only its first link" 'wait("task"; "culprit"; empty)'
expect_chain unknown "another line" 'wait("task"; "culprit"; timer) | .waits_at.line = 4'
expect_chain wrong "a bystander" 'wait("task"; "bystander"; timer)'
expect_chain wrong "one further down" 'wait("task"; "culprit"; wait("task"; "bystander"; empty))'
expect_chain wrong "shares that do not add up" 'wait("task"; "culprit"; timer, timer)'
