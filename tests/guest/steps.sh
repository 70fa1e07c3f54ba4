# shellcheck shell=bash disable=SC2154,SC2016
# --steps, --cover, the options of --time, and lines without an instruction of their own.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  build_failing_calls
  build_calls
  mkdir unoptimized && cp "$repository/testdata/live/inlined.c" unoptimized
  compile gcc -O0 -o inlined unoptimized/inlined.c
  cp "$repository/testdata/live/"{hidden_jumps.c,set_option.c} .
  compile gcc -O2 -o hidden_jumps hidden_jumps.c
  compile gcc -o set_option set_option.c
  install -D -m 644 "$(kernel_folder source)/net/ipv4/tcp.c" source/net/ipv4/tcp.c
  local mode_line tun_line
  mode_line=$(line_number fs/read_write.c vfs_read '& FMODE_READ')
  tun_line=$(line_number drivers/net/tun.c tun_chr_write_iter 'return -EBADFD')
  remember mode_line tun_line
}

in_shrink() { attempt probe --format=json -x ./calls "$@" -- ./calls shrink; }

test_steps() {
  local starts tests halves counts returns
  starts=$(marked 'shrink starts') tests=$(marked 'shrink tests') halves=$(marked 'shrink halves')
  counts=$(marked 'shrink counts') returns=$(marked 'shrink returns')
  in_shrink --steps shrink --if 'number == 4'
  check_equal "the lines come in order" "$(query 'map([.steps[].line])')" \
    "[[$starts,$tests,$halves,$counts,$tests,$halves,$counts,$tests,$returns]]"
  check_equal "with each callee's result" "$(query '[.[].steps[].calls[] | [.function, .returned]]')" '[["halve",2],["halve",1]]'
  check_equal "and the variables that they changed" "$(query "[.[].steps[] | select(.line == $halves).variables]")" '[{"number":2},{"number":1}]'

  in_shrink --steps shrink --slower-than 90ms --returns 10 --depth 1
  check_equal "the times of the lines add up" "$(query 'map(.duration_ns == ([.steps[] | select(.depth == 0).duration_ns] | add))')" '[true]'
  check_equal "a sleep is on its line and its caller's, off the CPU" \
    "$(query '[.[].steps[] | select(.off_cpu_ns > 90e6) | [.depth, .line]]')" "[[0,$halves],[1,$(marked 'halve sleeps')]]"
  attempt probe -x ./calls --steps shrink --returns 10 -- ./calls shrink
  check_match "a loop is folded, but for its slow round" "$out" 'more rounds.*halve\(\) = 4.*off the CPU'

  attempt probe --format=json -s source --steps do_tcp_setsockopt -- ./set_option 40000
  check_equal "a variable that a callee fills has its new value" "$(query '[.[].steps[].variables.val | values]')" '[40000]'

  attempt probe --format=json -s source --steps vfs_read --returns EBADF -- ./failing_calls vfs_read
  check_equal "in the kernel, a return without an instruction is a step" "$(query 'map([.steps[].line])')" "[[$mode_line,$((mode_line + 1))]]"
}

# count_of LINE
count_of() { query ".[] | select(.line == $1).count"; }

test_cover() {
  in_shrink --cover shrink
  check_equal "a loop's lines are counted" "$(count_of "$(marked 'shrink tests')") $(count_of "$(marked 'shrink counts')")" "15 12"
  in_shrink --cover shrink --if 'number < 100'
  check_equal "--if chooses calls" "$(count_of "$(marked 'shrink counts')") $(count_of "$(marked 'shrink returns')")" "2 2"
  in_shrink --cover shrink --max-hits 1
  check_equal "and so does --max-hits" "$(count_of "$(marked 'shrink counts')") $(count_of "$(marked 'shrink returns')")" "0 1"
  attempt probe --format=json -x ./calls --cover only_inlined -- ./calls statements
  check_equal "an inlined function is counted" "$(query 'map(.count)')" "[2]"
  attempt probe --format=json -s unoptimized -x ./inlined --cover doubled --if 'number == 7' -- ./inlined
  check_equal "--if reads an inlined parameter when it has been stored" "$(count_of 6)" 1
  attempt probe --format=json -s unoptimized -x ./inlined --cover doubled --if 'number != 7' -- ./inlined
  check_equal "and not before" "$(count_of 6)" 0

  attempt probe --format=json -s . -x ./hidden_jumps --cover hide_jumps -- ./hidden_jumps
  check_equal "a line in a statement expression or in a macro's argument does not run with the statement" \
    "$(query 'map(select(.source | test("// never")).ran == true)') $(count_of "$(marked always hidden_jumps.c)")" "[false,false,false] 10"

  attempt probe --format=json -s source --cover vfs_read -- ./failing_calls vfs_read vfs_read vfs_read
  check_equal "so is a return in the kernel" "$(count_of $((mode_line + 1))) $(count_of $((mode_line + 3)))" "3 0"
  attempt probe -s source --cover vfs_read -- ./failing_calls vfs_read
  check_match "in gcov's layout" "$out" " 1: +$((mode_line + 1)):.*return -EBADF;.*#####: +$((mode_line + 3)):"
  has_tun || { skip "and one in a module" "this kernel has no tun module" && return; }
  load_tun
  attempt probe --format=json -s source -m tun --cover tun_chr_write_iter -- ./failing_calls tun_chr_write_iter
  check_equal "and one in a module" "$(count_of "$tun_line")" 1
}

test_lines() {
  attempt probe --format=json -s source --trace "fs/read_write.c:$((mode_line + 1)) count" -- ./failing_calls vfs_read
  check_equal "a return without an instruction fires once, with its variables" "$(query 'map(.args.count)')" "[1]"
}

test_time() {
  in_shrink --time shrink --time halve
  check_equal "two functions are timed at once" "$(query 'map([.spec, .count])')" '[["shrink",3],["halve",12]]'
  check_equal "and the slowest calls named" "$(query 'map(.slowest[0] | [.args.number, .returned])')" '[[1024,10],[8,4]]'
  in_shrink --time halve --if 'number <= 4' --count-by retval
  check_equal "--if and --count-by" "$(query 'map([.keys.retval, .count]) | sort')" '[[1,2],[2,2]]'
  in_shrink --time halve --slower-than 90ms
  check_equal "--slower-than" "$(query 'map(.slowest[].args.number | select(. == 8)), all(.min_ns > 90e6)' | xargs)" '[8] true'
}

has_no_probe() { [[ -z $(installed)$(cat /sys/kernel/debug/kprobes/list) ]]; }

test_killed() {
  start_tracer --why tcp_ack --depth 0
  check_at_least "tcp_ack takes many probes" "$(wc -l </sys/kernel/debug/kprobes/list)" 100
  end_tracer KILL
  wait_until has_no_probe || true
  check_equal "none is left after kill -9" "$(installed)$(cat /sys/kernel/debug/kprobes/list)" ""
}

run() { for test in steps cover lines time killed; do "test_$test"; done; }
