#!/usr/bin/env bash
# --report on recordings of each format, which every later release has to read. Those of formats 1 and 3 are of
# testdata/live/set_option.c, and that of format 2 of testdata/accounting/scenes.c and a `head` that waits. v3-why.rec
# is of testdata/why/guarded_calls.c, and those of format 4 of testdata/why/act.c.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

samples=$TESTDATA/recordings
report() { run "$PROBE" --report "$@"; }

report "$samples/v1-values.rec"
expect_match "hits, with their stacks" "$status $out" '^0 .*tcp_setsockopt optname=4 sk_rcvbuf=10000.*do_sock_setsockopt\+0x'
report "$samples/v1-counts.rec"
expect_match "counts" "$status $out" '^0 +1  retval=-EINVAL'
report "$samples/v1-why.rec" --format=json
expect_equal "a failure" "$(jq -c '[.args.optname, .returned_text, .chain[-1].cause]' <<<"$out")" '[4,"-EINVAL","branch"]'
report "$samples/v1-steps.rec"
expect_match "steps" "$status $out" '^0 .*tcp_setsockopt\(sk=0x.*optname=4'
report "$samples/v1-time.rec" --format=json
expect_equal "times" "$(jq -c '[.count, .slowest[0].args.optname]' <<<"$out")" '[1,4]'
report "$samples/v2-pending.rec" --format=json
expect_equal "an interrupted call and a pending one" "$(jq -c '[.comm, .returned_text, .pending, .remarks]' <<<"$out" | xargs)" \
  '[scenes,-EINTR,false,[A signal interrupted it.]] [head,null,true,[]]'
expect_match "with its line and their account" "$(jq -r '.chain[-1].path[-1].function' <<<"$out") $err" 'pipe_read .*1 call pending'
report "$samples/v3-values.rec"
expect_match "compressed hits" "$status $out" '^0 .*tcp_setsockopt optname=4 sk_rcvbuf=10000.*do_sock_setsockopt\+0x'
report "$samples/v3-why.rec" --format=json
expect_equal "a failure in a function without probes" "$(jq -c '[.args.size, .returned_text, .chain[-1].function, .certain]' <<<"$out")" \
  '[1,"-ERANGE","__do_sys_getcwd",false]'
report "$samples/v4-cause.rec" --format=json
expect_equal "a party" "$(jq -c '[.returned_text, .parties[0].comm, .parties[0].how, .wall_time != null]' <<<"$out")" \
  '["-EADDRINUSE","server","has it open as descriptor 3",true]'
report "$samples/v4-waits.rec"
expect_match "waits, and the calls that wait by design" "$out" \
  'waiting for holder/[0-9]+, which held the lock.*waiting for a timer.*by design: 2 clock_nanosleep, 1 wait4'
report "$samples/v4-stuck.rec" --format=json
expect_equal "a stuck task" "$(jq -c '[.comm, .system_call, .parties[0].comm, .deadlock]' <<<"$out")" '["stuck","flock","server",false]'
head -c -3 "$samples/v3-values.rec" >cut.rec
report cut.rec
expect_match "also where the file is cut short" "$status $out $err" '^0 .*optname=4.*is cut short'

size=$(stat -c %s "$samples/v1-values.rec")
head -c $((size - 3)) "$samples/v1-values.rec" >cut.rec
report cut.rec
expect_match "one that is cut short is read up to there" "$status $out $err" '^0 .*optname=4.*is cut short'
head -c 3000 "$samples/v1-why.rec" >cut.rec
report cut.rec
expect_lacks "and claims nothing of the rest" "$err" "No call"
cp "$samples/v1-values.rec" damaged.rec && set_bytes damaged.rec 60 4 0x55555555
report damaged.rec
expect_match "a damaged one is named" "$status '$out' $err" "^[12].. '' .*damaged.rec.*damaged"
sed '1s/ 1$/ 99/' "$samples/v1-values.rec" >newer.rec
report newer.rec
expect_match "so is a later format" "$status $err" '^[12].. .*99'
report "$TESTDATA/Makefile"
expect_match "and a file that is none" "$status $err" '^[12].. .*no.* recording'
run "$PROBE" -k "$(fixture vmlinux-gcc-x86_64-5)" --report "$samples/v1-values.rec"
expect_match "another kernel is refused" "$status '$out' $err" "^234 '' .*is not the kernel that was recorded"
