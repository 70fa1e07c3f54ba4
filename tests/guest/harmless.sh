# shellcheck shell=bash disable=SC2154,SC2016
# Probes that would kill or hang a program are replaced or refused. The programs' own output is the witness.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local sources=$repository/testdata/sites is_arm64=false
  compile gcc -shared -fPIC -o librelay.so "$repository/testdata/stress/relay.c"
  compile g++ -o handlers "$sources/handlers.cc" -L. -lrelay -Wl,-rpath,"$PWD"
  if [[ $kernel_name == *-arm64 ]]; then
    is_arm64=true
    cp "$sources/atomics.c" .
    # The first returns by `autiasp; ret`, the second by `retaa`.
    compile gcc -mno-outline-atomics -mbranch-protection=pac-ret -o atomics atomics.c
    compile gcc -mno-outline-atomics -mbranch-protection=pac-ret -march=armv8.3-a+nolse -o atomics_retaa atomics.c
    check_match "the programs have those instructions" "$(llvm-objdump -d --mattr=+v8.3a atomics atomics_retaa)" 'ldaxr.*stlxr.*autiasp.*retaa'
  fi
  remember is_arm64
}

test_return_probes() {
  attempt probe -x ./librelay.so --trace relay%return -- sh -c './handlers; exit $?'
  check_equal "a program that the command starts still catches its exceptions" "$status $(grep ^caught <<<"$out")" "0 caught 3"

  mkfifo input
  ./handlers wait <>input >said &
  wait_until grep -q ready said
  attempt probe -x ./librelay.so --add relay%return
  check_match "a library's return probe is refused while such a program has it" "$status $(installed) $err" "^234  .*handlers .process $!"
  echo >input
  wait $!
  attempt probe -x ./librelay.so --add relay%return
  check_equal "and taken once it has ended" "$status $(installed)" "0 probe_librelay/relay__return"
  reset_tracing

  attempt probe -x ./librelay.so -f --trace relay%return -- sh -c './handlers; exit $?'
  check_match "-f takes the return probe, and the danger is real" "$status $err" '^134 .*Warning: relay gets a return probe'
}

# The lock is free in every other round: 1 + 2 + 3 - 3 * 16.
test_arm64() {
  local program
  attempt timeout -s KILL 40 probe -x ./atomics --steps claim -- ./atomics
  check_match "--steps lets an exclusive sequence end" "$status $out" '^0 .*sum -42'
  check_match "and sees each call" "$err" '6 matching calls, 0 lost'
  check_equal "it shows no return for a call that took the other" \
    "$(awk '/ claim\(/ { failed = /EBUSY|-16/ } failed && /return 0;/' <<<"$out")" ""
  for program in atomics atomics_retaa; do
    attempt probe -x ./$program --trace 'attempt%return result=$retval' -- ./$program
    check_equal "$program: each signed return is seen" "$(arguments)" "result=1 result=-EBUSY result=2 result=-EBUSY result=3 result=-EBUSY"
  done
  attempt probe -x ./atomics --trace "atomics.c:$(grep -n '// yields$' atomics.c | cut -d: -f1)" -- ./atomics
  check_match "a line that starts with yield is seen each time" "$status $err" '^0 .*6 hits, 0 lost'
}

# Blinding the constants makes the jumps of a large program too long.
test_hardened_jit() {
  echo 1 >/proc/sys/net/core/bpf_jit_enable
  echo 2 >/proc/sys/net/core/bpf_jit_harden
  attempt probe --trace "__x64_sys_get* $(printf '+%d(%%di):u64 ' {0..200..8})" -- sh -c 'grep -h prog_jited /proc/$PPID/fdinfo/*'
  check_equal "a hardened JIT compiles the programs of many sites" "$status $(grep ^prog_jited <<<"$out" | sort -u)" $'0 prog_jited:\t1'
  echo 0 >/proc/sys/net/core/bpf_jit_harden
}

run() {
  test_return_probes
  if $is_arm64; then test_arm64; else test_hardened_jit; fi
}
