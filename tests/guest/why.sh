# shellcheck shell=bash disable=SC2154,SC2016
# --why as it is used: dup3, a callee, a module, functions that cannot be followed, recursion and threads.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  build_failing_calls
  build_calls
  gcc -g -O0 -pthread -o calls_O0 calls.c
  gcc -O2 -pthread -o calls_bare calls.c
  g++ -g -O2 -o throws "$repository/testdata/why/throws.cc"
  use_two_cpus
  local flags_offset same_offset
  flags_offset=$(line_in fs/file.c ksys_dup3 'flags & ~O_CLOEXEC')
  same_offset=$(line_in fs/file.c ksys_dup3 'oldfd == newfd')
  remember flags_offset same_offset kernel_name
}

test_dup3() {
  [[ $kernel_name != *-clang-* ]] || { skip dup3 "clang makes one branch of its two tests" && return; }
  attempt probe -s source --why ksys_dup3 --returns EINVAL -- ./failing_calls ksys_dup3 ksys_dup3
  check_match "dup3: bad flags are blamed on their line" "$out" \
    "ksys_dup3\(oldfd=1, newfd=50, flags=1\) = -EINVAL
> ksys_dup3:\+$flags_offset@fs/file.c +if \(\(flags & ~O_CLOEXEC\) != 0\) +\[flags=1\]"
  check_match "dup3: equal descriptors on theirs" "$out" \
    "ksys_dup3\(oldfd=1, newfd=1, flags=0\) = -EINVAL
[^>]*> ksys_dup3:\+$same_offset@fs/file.c +if \(unlikely\(oldfd == newfd\)\) +\[oldfd=1, newfd=1\]"
  check_equal "dup3: equal paths are counted together, and other errors left out" \
    "$(sed -n 's/^ *\([0-9]*\)  -E/\1 E/p' <<<"$out" | xargs)" \
    "2 EINVAL at ksys_dup3:+$flags_offset@fs/file.c 2 EINVAL at ksys_dup3:+$same_offset@fs/file.c"

  attempt probe --format=json --why ksys_dup3 --returns -22 -- ./failing_calls ksys_dup3
  # The line table has both branches under the second test.
  check_equal "dup3: without the source, neither joined test is marked or listed" \
    "$(query 'map([.function, .returned, .cause, .candidates, any(.caveats[]; contains("joined"))])')" \
    '[["ksys_dup3",-22,"unknown",[],true],["ksys_dup3",-22,"unknown",[],true]]'
}

test_module() {
  has_tun || { skip "a module" "this kernel has no tun module" && return; }
  load_tun
  explain_into in_module -s source -m tun --why tun_chr_write_iter -- ./failing_calls tun_chr_write_iter
  judge in_module tun_chr_write_iter
  check_verdicts "a module" in_module 100
}

test_obstacles() {
  attempt probe --why files_lookup_fd_locked -- true
  check_match "an inline function is refused, and a caller named" "$status $err" '^[1-9].*inlined in [a-z_]+'
  attempt probe --why build_open_flags -- true
  if [[ $kernel_name == *-clang-* ]]; then
    check_match "so is a notrace function" "$status $err" '^[1-9].*notrace'
    skip "and those that it is inlined in are named" "clang inlines build_open_flags nowhere"
  else
    check_match "so is a notrace function that is inlined in places" "$status $err" '^[1-9].*notrace.*inlined in file_open_'
  fi
  attempt probe --why do_int3 -- true
  check_match "a function that the kernel protects is refused, with the reason" "$status $err" \
    '^[1-9].*refuses probes in it \(blacklisted'
  attempt probe -x ./calls --why only_inlined -- true
  check_match "a program's inline function names its caller" "$status $err" '^[1-9].*inlined in statements'
  attempt probe -x ./calls --why nap -- true
  check_match "a function without a value is refused" "$status $err" '^[1-9].*nap cannot be followed'
}

why_in_calls() { attempt probe --format=json -x ./calls --why "$@" -- ./calls "$1"; }

test_calls_stay_apart() {
  local bottom odd even
  bottom=$(marked bottom) odd=$(marked odd) even=$(marked even)
  why_in_calls descend
  check_equal "each level of a recursion has its own line" "$(query 'map([.args.depth, .path[-1].line])')" \
    "[[0,$bottom],[1,$odd],[2,$even],[3,$odd],[4,$even],[5,$odd]]"
  why_in_calls meet --returns '<0'
  check_equal "threads in one function that change CPUs have their own lines" \
    "$(query 'map([.args.thread, .path[-1].line]) | group_by(.) | map(.[0] + [length])')" \
    "[[0,$(marked first),25],[1,$(marked second),25],[2,$(marked third),25]]"
}

test_other_calls() {
  why_in_calls spin
  check_equal "a long loop loses its start, says so, and keeps the deciding line" \
    "$(query 'map([.path[-1].line, (.caveats | any(startswith("Only the last")))])')" \
    "[[$(marked 'after the loop'),true]]"
  why_in_calls look_up --returns 0
  check_equal "a null pointer is explained" "$(query 'map([.args.key, .path[-1].line])')" "[[10,$(marked 'no such key')]]"
  why_in_calls resize
  check_equal "a header's helper has its own line for the errors that it makes, and else that of its call" \
    "$(query 'map(.path[-1] | [.function, .line, .variables.length])')" \
    "$(printf '[["take_length",%s,-1],["take_length",%s,101],["resize",%s,7]]' \
      "$(marked negative helpers.h)" "$(marked 'too long' helpers.h)" "$(marked reserved)")"
}

test_other_builds() {
  attempt probe --format=json -x ./calls_O0 --why descend -- ./calls_O0 descend
  check_equal "arguments are read without optimization too" "$(query 'map(.args.depth)')" "[0,1,2,3,4,5]"
  attempt probe --format=json -x ./calls_bare --why descend -- ./calls_bare descend
  check_equal "an int's error is seen without DWARF" "$(query length)" 6
  attempt probe --format=json -x ./throws --why check -- ./throws
  check_equal "an exception that passes through is still caught" "$status $(query 'map(.args.number)')" "0 [2]"
  attempt probe --format=json -x ./throws --time check -- ./throws
  check_equal "and under --time, where it is an unpaired start" "$status $(query 'map(.count, .unpaired_starts)')" "0 [1,1]"
}

test_following() {
  local follow
  attempt probe -s source --depth 0 --why do_faccessat --returns EACCES -- ./failing_calls do_faccessat
  check_match "a callee's value names the callee and its line" "$out" \
    '> do_faccessat:[^ ]* +res = inode_permission\(.*came from inode_permission'
  follow=$(sed -n 's/.*Follow it with: //p' <<<"$out")
  attempt bash -c "$follow"
  check_match "the command that it prints goes one function down" "$out" 'inode_permission\(.*\) = -EACCES'
}

run() {
  for test in dup3 module obstacles calls_stay_apart other_calls other_builds following; do "test_$test"; done
  check_equal "no probe is left" "$(installed)$(cat /sys/kernel/debug/kprobes/list)" ""
}
