# shellcheck shell=bash disable=SC2154
# Probes in user programs: lines, returns, an SDT marker with a semaphore, and a library that is upgraded under a process.

old_build_id=1111111111111111111111111111111111111111

prepare() {
  local sources=$repository/testdata/live
  gcc -g -O2 -o marker "$sources/marker.c"
  gcc -g -O2 -shared -fPIC -Wl,--build-id=0x$old_build_id -o libwork.so "$sources/work.c"
  gcc -g -O2 -shared -fPIC -DUPGRADED -fno-toplevel-reorder -o libwork.upgraded "$sources/work.c"
  gcc -g -O2 -o worker "$sources/worker.c" -L. -lwork "-Wl,-rpath,\$ORIGIN"

  work_address() { nm "$1" | sed -n 's/ T work$//p'; }
  [[ $(work_address libwork.so) != "$(work_address libwork.upgraded)" ]]
  local even_line
  even_line=$(awk '/^int work\(/ { start = NR } /\/\/ even$/ { print NR - start }' "$sources/work.c")
  remember even_line
}

run_marker() { ./marker >marker.out; }
run_worker() { printf '%s\n' 1 2 3 4 | ./worker >/dev/null; }
hit_arguments() { printf '%s\n' "${hits[@]#*) }" | xargs; }

test_library() {
  attempt probe -x ./libwork.so --add "work:+$even_line number" --add "work%return result=\$retval:s32"
  record "probe_libwork/work_L$even_line" run_worker
  check_equal "a line fires in the calls that reach it" "$(hit_arguments | xargs -n1 | uniq | xargs)" "number=2 number=4"
  record probe_libwork/work__return run_worker
  check_equal "a return probe records each result" "$(hit_arguments)" "result=10 result=20 result=30 result=40"
  attempt probe -l
  check_match "the line lists" "$(points)" \
    "probe_libwork:work_L$even_line \(on work:\+$even_line@[^ ]*work.c in $PWD/libwork.so with number\)"
  check_match "the return lists" "$(points)" \
    "probe_libwork:work__return \(on work%return@[^ ]*work.c in $PWD/libwork.so with result\)"
  attempt probe --del 'probe_libwork:*'
  check_match "both are deleted" "$status $(installed); $err" '^0 ; Removed event: .*Removed event: '
}

test_marker() {
  attempt probe -x ./marker --add %shop:sale
  record sdt_shop/sale run_marker
  check_equal "an SDT probe raises the semaphore" "$(cat marker.out 2>&1)" "semaphore=1"
  check_equal "and records the marker's arguments" "$(hit_arguments)" "arg1=-7 arg2=5000000000"
}

test_upgraded_library() {
  local reply
  coproc ./worker
  call_work() { echo 5 >&"${COPROC[1]}" && read -r -u "${COPROC[0]}" reply; }
  call_work
  mv libwork.upgraded libwork.so

  attempt probe --build-id -p "$COPROC_PID"
  check_match "--build-id -p gives the library that is mapped" "$out" "$old_build_id $PWD/libwork.so"
  attempt probe -p "$COPROC_PID" --add "old:call=work number"
  record old/call call_work
  check_equal "-p probes the replaced library that the process runs" "$(hit_arguments), $reply" "number=5, 50"
  attempt probe -l
  check_match "it lists by the replaced library's lines" "$(points)" '^old:call \(on work@[^ ]*work.c in '
  kill "$COPROC_PID"
}

run() {
  for test in library marker upgraded_library; do
    "test_$test"
    reset_tracing
  done
}
