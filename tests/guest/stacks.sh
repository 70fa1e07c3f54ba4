# shellcheck shell=bash disable=SC2154
# Frames of every kind in one stack, from each user of the collector. The sources of testdata/stacks are the witness.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local sources=$repository/testdata/stacks libraries
  read -ra libraries < <(MAKEFLAGS='' make -s -C "$repository" link-flags)
  compile g++ -c "$sources/layers.cc"
  compile g++ -o server "$sources/server.cc" layers.o
  compile g++ -std=c++20 -O0 -g0 -o own_thread "$sources/own_thread.cc" layers.o "$build/libprobeline.a" "${libraries[@]}"
  compile gcc -shared -fPIC -o libplugin.so "$sources/plugin.c"
  compile gcc -shared -fPIC -DUPGRADED -o libplugin.upgraded "$sources/plugin.c"
  compile gcc -o host "$sources/host.c" -L. -lplugin "-Wl,-rpath,\$ORIGIN"
  compile gcc -o unpack "$repository/testdata/recordings/unpack.c" -lzstd
  cp "$sources/layers.sed" .
  awk -f "$sources/lines.awk" "$sources/layers.cc" >open
  awk -v privacy=1 -f "$sources/lines.awk" "$sources/layers.cc" >private
}

is_reading() { grep -q pipe_read "/proc/$1/wchan"; }

# start_reader PROGRAM: run it as $reader, until it waits for what is written to descriptor $input.
start_reader() {
  rm -f fifo && mkfifo fifo
  "$1" <>fifo &
  reader=$!
  exec {input}>fifo
  wait_until is_reading $reader
}

end_reader() {
  kill "$reader"
  wait "$reader" || true
}

# check_layers NAME open|private: $out has the kernel's frames with their lines, and then those of layers.cc.
check_layers() {
  local kernel=absent
  [[ ! $(functions) =~ vfs_read\ ksys_read\ .*wait_for_input || $out != *'ksys_read at fs/read_write.c:'* ]] || kernel=present
  check_equal "$1" "kernel frames $kernel"$'\n'"$(sed -f layers.sed <<<"$out")" "kernel frames present"$'\n'"$(<"$2")"
}

check_another_process() {
  attempt probe --stacks "$reader" --no-privacy
  check_layers "another process, $1" open
  attempt probe --stacks "$reader"
  check_layers "another process, $1, with privacy" private
}

test_another_process() {
  start_reader ./server
  check_another_process "with no trace"
  start_tracer --trace vfs_read --comm server --stack --no-privacy
  printf x >&"$input"
  wait_until grep -q wait_for_input tracer.out
  check_another_process "during a trace"
  end_tracer INT
  out=$(sed '/ serve at /q' <<<"$out")
  check_layers "that trace's own stack" open
  end_reader
}

# The kernel puts the address of its trampoline in place of the return address of a call that a return probe waits for.
test_under_return_probes() {
  start_reader ./server
  start_tracer --trace ksys_read%return --comm server
  printf x >&"$input"
  wait_until is_reading "$reader"
  attempt probe --stacks "$reader" --no-privacy
  check_layers "under a kernel return probe" open
  end_tracer INT
  probe -q -f -x ./server --add returned=wait_for_input%return
  echo 1 >"$tracefs/events/probe_server/enable"
  printf x >&"$input"
  wait_until is_reading "$reader"
  attempt probe --stacks "$reader" --no-privacy
  check_equal "a program's return probe hides the callers, but no label, and no frame is made up" \
    "$(sed -f layers.sed <<<"$out" | grep -v -e '^0x[0-9a-f]*\( \[.*uprobes.*\)\?$' -e 'missing: .*return probe')" \
    "$(grep -e ^wait_for_input -e '\[label' open)"
  reset_tracing
  end_reader
}

test_own_thread() {
  for privacy in open private; do
    attempt ./own_thread $privacy
    check_layers "a thread of the caller's own, $privacy" $privacy
    attempt ./own_thread $privacy vfs_read
    check_layers "a thread of the caller's own, $privacy, during the caller's trace" $privacy
  done
}

# The tracer is stopped meanwhile, so the process is certainly gone when its hits are read.
test_an_exited_process() {
  start_tracer --trace vfs_read --comm server --stack --record private.rec
  kill -STOP "$tracer"
  ./server </dev/null
  kill -CONT "$tracer"
  end_tracer INT
  check_layers "a process that has exited, with privacy" private
  ./unpack <private.rec >private.plain
  check_equal "a recording has only the public string" \
    "$(grep -c 'chapter one' private.plain | sed 's/^[1-9].*/some/') $(grep -c hunter2 private.plain)" "some 0"
}

test_a_replaced_library() {
  start_reader ./host
  mkdir old && cp libplugin.so old
  mv libplugin.upgraded libplugin.so
  attempt probe --stacks "$reader"
  check_contains "--stacks names a replaced library's frames" "$(functions)" "wait_in_old_release plugin_main main"
  start_tracer --trace vfs_read --comm host --stack --max-hits 1
  printf x >&"$input"
  end_tracer
  check_contains "and so does --trace" "$(functions)" "wait_in_old_release plugin_main main"
  end_reader

  start_tracer --trace vfs_read --if 'count == 1' --comm host --stack
  kill -STOP "$tracer"
  ./host </dev/null
  mv old/libplugin.so libplugin.so
  kill -CONT "$tracer"
  end_tracer INT
  check_match "a library that is gone with its process is not named from its successor" \
    "$(grep -c wait_in_old_release <<<"$out") $out" '^0 .*libplugin.so'
}

# Where the stack starts is random. With no environment, the outermost frames are near the end of its last page.
test_the_top_of_the_stack() {
  attempt probe -x ./libplugin.so --trace plugin_main --format=folded \
    -- bash -c 'for _ in {1..60}; do (exec -c ./host) </dev/null; done'
  check_match "short stacks are whole" "$out" '^host;_start;[^ ]*;main;plugin_main 60$'
}

run() {
  for test in another_process under_return_probes own_thread an_exited_process a_replaced_library the_top_of_the_stack; do
    "test_$test"
  done
}
