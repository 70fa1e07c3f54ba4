# shellcheck shell=bash disable=SC2154
# --trace: values, choosing hits, summing them up, and what is left when it ends. The source of testdata/trace/subject.c
# and the kernel's own lists are the witnesses.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local create_line call_line holder=vfs_mkdir
  # Debian's 6.1 has vfs_mkdir call a copy of may_create that is notrace, and inlines it only in vfs_mkobj.
  llvm-objdump --disassemble-symbols=vfs_mkdir "$(vmlinux)" >vfs_mkdir.s
  if grep -q '<may_create>' vfs_mkdir.s; then holder=vfs_mkobj; fi
  create_line=$(line_number fs/namei.c may_create 'child->d_inode')
  call_line=$(line_number fs/namei.c $holder 'may_create(')
  remember create_line call_line holder
  for program in subject as_nobody; do compile gcc -o $program "$repository/testdata/trace/$program.c"; done
}

trace_steps() { attempt probe -x ./subject "$@" -- ./subject steps; }
squeezed() { sed 's/^ *//; s/ *#*$//; s/  */ /g' <<<"$out" | paste -sd '|'; }

test_an_inlined_line() {
  local folder=/tmp command=(mkdir /tmp/a)
  if [[ $holder == vfs_mkobj ]]; then
    folder=queues command=(./subject queue /a)
    mkdir queues && mount -t mqueue mqueue queues
  fi
  attempt probe --trace 'may_create:+4 dir->i_ino child->d_name.name' --in "$holder" --stack -- "${command[@]}"
  check_equal "a line of may_create gives the folder's inode and the new name" "$status $(arguments)" \
    "0 i_ino=$(stat -c %i $folder) name=\"a\""
  check_equal "its stack starts with may_create inlined in $holder" "$(sed -n '2,3s/^ *//p' <<<"$out")" \
    "may_create at fs/namei.c:$create_line (inlined) [kernel]"$'\n'"$holder at fs/namei.c:$call_line [kernel]"
  check_match "and goes on through the system call into the program" "$out" 'sys_(mkdir|mq_open).* \[(busybox|subject)\]'
}

test_kernel_returns() {
  mkdir -p empty full/inner
  attempt probe --trace "vfs_rmdir%return \$retval" --trace "filename_create%return \$retval" \
    -- sh -c 'rmdir empty full; mkdir full'
  check_equal "return values and error pointers show errno names" "$(arguments)" \
    "retval=0 retval=-ENOTEMPTY retval=ERR_PTR(-EEXIST)"
  check_equal "a command that fails gives its status" "$status" 1
}

test_names() {
  mkdir named
  attempt probe --trace "vfs_rmdir current->comm \$comm" -- rmdir named
  check_equal "current->comm and \$comm get two names" "$status $(arguments | grep -oE '\w+=' | sort -u | wc -l)" "0 2"
}

test_other_stacks() {
  mkdir folder
  attempt probe --trace vfs_rmdir%return --stack -- rmdir folder
  check_match "the stack of a return starts in the caller" "$(functions)" '^do_rmdir .*sys_(rmdir|unlinkat)'
  attempt probe --trace update_process_times --stack --max-hits 1
  check_match "an interrupt has a stack" "$(functions)" '^update_process_times .* hrtimer_interrupt '
  attempt unshare -pf --mount-proc probe -x ./subject --trace step --stack --max-hits 1 -- ./subject steps
  check_match "in a PID namespace, ids are the caller's and frames have names" "${out%% [*} $(functions)" \
    '^ *subject/[2-9] step steps main '
}

test_forms() {
  local members=(colour nameless flag ratio half corner few many text hostile lengthy null wild error 'nowhere->x')
  attempt probe -x ./subject --trace "show ${members[*]/#/sample->}" -- ./subject forms
  local expected=(colour=kBlue nameless=9 flag=true ratio=2.5 half=-0.5 'corner={.x = 3, .y = -4}' 'few={1, 2, 3}'
    "many={7, $(printf '0, %.0s' {1..15})...}" 'text="plain"' 'hostile="\x1b[2J\"\\\n\xff"'
    "lengthy=\"$(printf 'x%.0s' {1..255})\"..." null=NULL 'wild=<fault>' 'error=ERR_PTR(-ENOMEM)' 'x=<fault>')
  check_equal "values look as C shows them" "$(arguments)" "${expected[*]}"
  check_match "a task's name is escaped" "$out" '^ *a\\x1b\[1m"\\x0ab/[0-9]+ '

  attempt probe -x ./subject --format=json --trace 'show sample->corner.y sample->flag sample->colour sample->hostile' \
    -- ./subject forms
  check_equal "JSON has numbers, booleans and escaped strings" "$(sed -E 's/("(pid|tid|cpu|time_ns|address)"):"?[0-9a-fx]+"?/\1:N/g; s/@[^"]*subject.c/@subject.c/' <<<"$out")" \
    '{"event":"show","pid":N,"tid":N,"comm":"a\u001b[1m\"\nb","cpu":N,"time_ns":N,"args":{"y":-4,"flag":true,"colour":"kBlue","hostile":"\u001b[2J\"\\\n\ufffd"},"point":"show@subject.c","address":N}'
}

# check_condition CONDITION NUMBER...
check_condition() {
  trace_steps --trace 'step number' --if "$1"
  check_equal "--if $1" "$status $(arguments | sed 's/number=//g')" "0 ${*:2}"
}

test_conditions() {
  check_condition 'number < 1 || number >= 7' -1 0 7 8
  check_condition 'parity == "odd" && !(colour == kRed)' -1 1 5 7
  check_condition 'number & 4 && parity != "eve" && parity != "odd" && comm == "subject"' 4 6
  trace_steps --trace "step%return \$retval" --if 'retval == -ENOENT || retval > 70'
  check_equal "--if on a return value" "$(arguments)" "retval=-ENOENT retval=80"
  trace_steps --trace step --if 'numbre > 1'
  check_match "--if names a variable that is not there" "$status '$out' $err" "^2[0-9][0-9] '' .*numbre"
}

test_sums() {
  trace_steps --trace step --count-by colour
  check_equal "--count-by puts the commonest value first" "$(squeezed)" "4 colour=kBlue|3 colour=kGreen|3 colour=kRed"
  trace_steps --trace step%return --if 'retval == -ENOENT' --count-by event,comm,retval
  check_equal "by what every hit has, and a return value" "$(squeezed)" "1 event=step__return comm=subject retval=-ENOENT"
  attempt probe --trace vfs_rmdir --count-by 'current->comm' -- sh -c 'mkdir a b && rmdir a b'
  check_equal "by an array of characters" "$(squeezed)" '2 comm="rmdir"'
  trace_steps --trace step --hist number
  check_equal "--hist has powers of two" "$(squeezed)" "10 hits by number|< 0 1|0 1|1 1|2..3 2|4..7 4|8..15 1"
  trace_steps --trace step --if 'number > 5' --count-by parity --hist number --format=json
  check_equal "both together, as JSON" "$out" \
    '{"args":{"parity":"even"},"count":2,"of":"number","histogram":[{"low":4,"high":7,"count":1},{"low":8,"high":15,"count":1}],"lost":0}
{"args":{"parity":"odd"},"count":1,"of":"number","histogram":[{"low":4,"high":7,"count":1}],"lost":0}'
  trace_steps --trace step --format=folded
  check_match "folded stacks are counted" "$out" '^subject;_start;.*;main;steps;step 10$'
  trace_steps --trace %subject:stepped --max-hits 3
  check_equal "--max-hits, at an SDT marker" "$(arguments)" "arg1=1 arg1=0 arg1=-1"
}

test_whose_hits() {
  local first second
  cp subject other
  ./subject ticks 100 &
  first=$!
  ./subject ticks 200 &
  second=$!
  attempt probe -x ./subject --trace 'step number' -- ./subject family
  check_equal "a command's descendants are traced, and nobody else" "$(arguments)" "number=1 number=2 number=3"
  check_equal "its exit status is ours" "$status" 7
  attempt probe -x ./subject --trace step -- sh -c 'ulimit -Sn'
  check_equal "it keeps its limit on open files" "$out" "$(ulimit -Sn)"
  attempt probe -p $second --trace 'step number' --max-hits 8 --count-by pid,number
  check_equal "-p leaves other processes out" "$status $(squeezed)" "0 8 pid=$second number=200"
  ./other ticks 300 &
  attempt probe --trace hrtimer_nanosleep --comm other --max-hits 8 --count-by pid
  check_equal "--comm leaves other names out" "$status $(squeezed)" "0 8 pid=$!"
  kill $!

  start_tracer -p $first --trace step
  kill $first $second
  end_tracer
  check_match "the trace ends with the process of -p" "$status $err" '^0 .* 0 lost'
}

test_endings() {
  attempt probe -x ./subject --trace step --duration 0.2
  check_match "--duration ends a trace without hits" "$status $err" '^0 .*0 hits, 0 lost'
  attempt probe -x ./subject --trace step -- sh -c 'kill -9 $$'
  check_equal "a command that is killed gives 128 and the signal" "$status" 137
  attempt probe -x ./subject --trace step -- ./absent
  check_match "a command that is not there is named" "$status $err" '^[12][0-9][0-9] .*Cannot run ./absent'

  start_tracer --trace 'vfs_write count'
  echo four >/dev/null
  wait_until grep -q count=5 tracer.out
  end_tracer INT
  check_equal "tracing vfs_write does not feed itself" "$(grep -c "probe/$tracer " <<<"$out")" 0
  check_match "Ctrl-C ends it with a summary" "$status $err" '^0 .* hits?, 0 lost'
}

in_the_kernel() {
  echo "$(wc -l </sys/kernel/debug/kprobes/list) kprobes, $(grep -c 'bpf_prog_.*probeline' /proc/kallsyms) programs," \
    "$(grep -c ringbuf /proc/vmallocinfo) rings, $(wc -l <"$tracefs/dynamic_events") events"
}
is_clean() { [[ $(in_the_kernel) == '0 kprobes, 0 programs, 0 rings, 0 events' ]]; }

test_kill() {
  local events=2
  ! counts_its_misses || events=1
  echo 1 >/proc/sys/net/core/bpf_jit_kallsyms
  start_tracer --trace vfs_rmdir --trace vfs_mkdir%return --stack -- sh -c 'echo $$ >sleeper; exec sleep 600'
  check_match "a trace shows in the kernel's lists" "$(in_the_kernel)" "^2 kprobes, [1-9] programs, [1-9] rings, $events events"
  wait_until pidof sleep >/dev/null
  end_tracer KILL
  wait_until is_clean || true
  check_equal "kill -9 leaves nothing, although the command lives on" "$(in_the_kernel)" \
    '0 kprobes, 0 programs, 0 rings, 0 events'
  kill "$(<sleeper)"
}

test_no_root() {
  cp "$(command -v probe)" /usr/bin/everybodys-probe
  attempt ./as_nobody everybodys-probe --trace vfs_rmdir -- touch /tmp/ran
  check_match "without root, one line says so" "$((status > 128)) $(head -n 1 <<<"$err") $(ls /tmp/ran 2>&1)" \
    '^1 No permission.*sudo\. .*No such file'
}

run() {
  for test in an_inlined_line kernel_returns names other_stacks forms conditions sums whose_hits endings kill no_root; do
    "test_$test"
  done
}
