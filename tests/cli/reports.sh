#!/usr/bin/env bash
# --explain says no more than a report shows. The reports are made up, in the kernel's words, about a small kernel.
# shellcheck source=tests/cli/frames.bash
source "$(dirname "$0")/frames.bash"

declare -A marked
read_markers marked "$TESTDATA/kernel/reported.c"
TASK='CPU: 1 UID: 0 PID: 71 Comm: sh'
GOOD=ffff888004a31000
ZERO=0000000000000000
END='---[ end trace 0000000000000000 ]---'

# use_arch ARCH: `load` is the instruction that reads card->weight, through the first argument.
use_arch() {
  image=$(fixture "reported-$1") target=(-k "$image")
  load=$(frame_at "$(instructions weight_of | awk '/\(%rdi\)|\[x0/ { print $1 }')")
  caller=$(return_in weigh)
}
start_of() { frame_at "0x$(nm "$image" | awk -v name="$1" '$3 == name { print $1 }')"; }
return_in() { frame_at "$(calls "$1" | cut -d' ' -f2)"; }
explain_lines() { probe --format=json --explain < <(printf '%s\n' "$@"); }
print_lines() { probe --explain < <(printf '%s\n' "$@"); }

# registers FRAME FIRST_ARGUMENT: as the processor of $image shows them.
registers() {
  case $image in
    *x86_64) printf '%s\n' "RIP: 0010:$1" "RDX: $ZERO RSI: $ZERO RDI: $2" ;;
    *) printf '%s\n' "pc : $1" "lr : $caller" "x2 : $ZERO x1 : $ZERO x0 : $2" ;;
  esac
}

# oops POINTER HEADING...: explains a report about `load`.
oops() { explain_lines "${@:2}" "$TASK" "$(registers "$load" "$1")" 'Call Trace:' " $caller" "$END"; }
DIAGNOSIS='[.kind, .title, .access, .culprit.meaning, .candidates]'
FUNCTIONS='[.frames[].function]'

check_stack_dumps() {
  local dump=('sh: page allocation failure: order:10, mode:0x821(GFP_ATOMIC|GFP_DMA)' "$TASK" 'Call Trace:' ' <IRQ>'
    " $(return_in refill)" ' </IRQ>' ' <TASK>' " $(return_in asm_sysvec_apic_timer_interrupt)"
    "$(registers "$load" $GOOD)" " $caller" ' </TASK>')
  explain_lines "${dump[@]}"
  expect_json "a dump with an interrupted frame is no oops" "$DIAGNOSIS" '["allocation_failure","Allocation failure",null,null,[]]'
  expect_json "it gets its whole stack, and no frame gets another's registers" '.frames[] | [.function, .interrupted, .variables]' \
    '["refill",false,{}]' '["asm_sysvec_apic_timer_interrupt",false,{}]' '["weight_of",true,{}]' '["weigh",false,{}]'
  expect_json "its message, with the numbers in it" '[.blames.function, .message, .message_values]' "[\"refill\",\"${dump[0]#sh: }\",{\"order\":10}]"
  print_lines "${dump[@]:1}"
  expect_contains "an interrupt is not called" "$out" "It interrupted weight_of" "Called from weigh" "no diagnosis"
  explain_lines "${dump[@]:2}"
  expect_json "the same without its first lines" "[.kind, .culprit, .frames[0].function]" '["unknown",null,"refill"]'
  explain_lines 'BUG: kernel NULL pointer dereference, address: 0000000000000008' "${dump[@]:1}"
  expect_json "an oops that has lost its registers does not blame an interrupted frame" .culprit null
  explain_lines "$(registers "$load" $ZERO)" 'Call Trace:' " $caller"
  expect_json "registers alone are no oops" "$DIAGNOSIS" '["unknown","Stack dump",null,null,[]]'
  run "$PROBE" --explain - <<<"$(registers "$load" $ZERO)"$'\nCode: <48> 8b 47 08 c3'
  expect_lacks "nor are they without an image" "$out" "which is NULL"
  explain_lines 'tracker[9]: closed [#42]' 'make[7]: WARNING: clock at 0' 'app[8]: WARNING: at least one disk is slow'
  expect_error "a program's messages are no reports" 254 "use --decode"
  explain_lines "$TASK" 'Call Trace:' " $(return_in refill)" "hardirqs last  enabled at (71): [<ffffffff81000000>] $caller"
  expect_json "a frame in a later sentence is no caller" "$FUNCTIONS" '["refill"]'
}

check_exceptions() {
  local name
  for name in 'invalid opcode' 'double fault' 'Bad pagetable'; do
    oops $GOOD "Oops: $name: 0000 [#1] SMP"
    expect_json "$name: the report's own words, and no culprit" "$DIAGNOSIS" "[\"oops\",\"Oops: $name\",null,null,[]]"
  done
  for name in 'Oops: stack guard page' 'kernel stack overflow (page fault)'; do
    oops $GOOD "$name: 0000 [#1] SMP"
    expect_json "$name has no culprit" "$DIAGNOSIS" '["stack_overflow","Stack overflow",null,null,[]]'
  done
  oops $ZERO 'Oops: Oops: 0000 [#1] SMP'
  expect_json "a page fault without its heading has a culprit that is plainly bad" '[.title, .culprit.meaning]' '["Oops","NULL"]'
  oops $GOOD 'Oops: 0000 [#1] SMP'
  expect_json "but no other" '[.title, .culprit]' '["Oops",null]'
  local fault='BUG: unable to handle page fault for address: ffff888004a31008'
  oops $GOOD "$fault" '#PF: error_code(0x0000) - not-present page' 'Oops: 0000 [#1] SMP'
  expect_json "a page that is not present is not mapped" '.culprit.meaning | contains("not mapped")' true
  oops $GOOD "$fault" '#PF: error_code(0x0009) - reserved bit violation' 'Oops: 0009 [#1] SMP'
  expect_json "a broken page table is not the pointer's fault" '[.access, .culprit]' '["card->weight",null]'
  oops $GOOD 'Oops: general protection fault, maybe for address 0xffff888004a31008: 0000 [#1] SMP'
  expect_match "nor is a general protection fault at a good address" "$(jq -c '[.culprit, .caveats]' <<<"$out")" '^\[null,.*other causes'
  explain_lines "$fault" '#PF: supervisor read access in kernel mode' 'Oops: 0000 [#1] SMP' "$TASK" \
    "$(registers 0xffffffffc0001234 $GOOD)" 'Call Trace:' " $caller" "$END"
  expect_json "a read in code without a symbol is no bad call" "[.operation, .culprit, $FUNCTIONS]" \
    '["read",null,["an unknown function","weigh"]]'
  explain_lines "$fault" '#PF: supervisor instruction fetch in kernel mode' 'Oops: 0011 [#1] SMP' "$TASK" \
    "RIP: 0010:$load" 'Code: cc cc <cc> cc cc cc' "$END"
  expect_match "code that was freed is not another build's" "$status $(jq -c .caveats <<<"$out")" '^0 .*could not be fetched'
}

# check_division NAME RAX RDX MEANING
check_division() {
  explain_lines 'Oops: divide error: 0000 [#1] SMP' "RIP: 0010:$(frame_at "$(instructions share_of | awk '/idiv/ { print $1 }')")" \
    "RAX: $2 RDX: $3 RSI: $GOOD"
  expect_json "$1" .culprit.meaning "$4"
}

check_divisions() {
  check_division "a divisor in memory is zero if the quotient cannot be too large" fffffffffffffff9 ffffffffffffffff zero
  check_division "it may be -1 under the most negative number" 8000000000000000 ffffffffffffffff null
}

check_arm64_exceptions() {
  oops $GOOD 'Internal error: synchronous external abort: 0000000096000010 [#1] SMP'
  expect_json "an external abort" "$DIAGNOSIS" '["abort","External abort",null,null,[]]'
  oops $GOOD 'Internal error: Oops - Undefined instruction: 0000000002000000 [#1] SMP'
  expect_json "an undefined instruction" "$DIAGNOSIS" '["abort","Undefined instruction",null,null,[]]'
  local at='at virtual address ffff888004a31008' counter='Internal error: Oops: 0000000096000021 [#1] SMP'
  oops $GOOD "Unable to handle kernel paging request $at" '  FSC = 0x21: alignment fault' "$counter"
  expect_json "an alignment fault is not about the mapping" '[.access, .culprit]' '["card->weight",null]'
  oops $GOOD "Unable to handle kernel TLB conflict abort $at" "$counter"
  expect_json "nor is a TLB conflict" '[.title, .culprit]' '["Oops: TLB conflict abort",null]'
  oops f2${GOOD#ff} "Unable to handle kernel paging request $at" "$counter"
  expect_json "a tag does not make a pointer non-canonical" '.culprit.meaning | contains("not mapped")' true
  explain_lines 'SError Interrupt on CPU1, code 0x00000000bf000002 -- SError' "$TASK" "$(registers "$load" $GOOD)" \
    'Kernel panic - not syncing: Asynchronous SError Interrupt' "$TASK" 'Call trace:' " $(return_in el1h_64_irq)" " $load"
  expect_json "an SError and its panic are one report, which blames nobody" '[.kind, .culprit, .blames, .frames[0].function]' \
    '["serror",null,null,"weight_of"]'
}

# check_kfence WORDS MEANING
check_kfence() {
  explain_lines "BUG: KFENCE: $1 read in $load" '' "$2:" " $load" " $caller" '' "$TASK" ==============================
  expect_json "KFENCE: $2" '[.access, .culprit.meaning]' "[\"card->weight\",$3]"
}

check_sanitizers() {
  check_kfence out-of-bounds "Out-of-bounds read at 0x$GOOD (8B left of kfence-#72)" \
    '"a pointer that puts the access before the start of an object"'
  check_kfence out-of-bounds "Out-of-bounds read at 0x$GOOD (8B right of kfence-#72)" \
    '"a pointer to an object that ends before the access does"'
  check_kfence invalid "Invalid read at 0x$GOOD" null
}

# traps_in FUNCTION: the frames of its traps on the line that is marked with its name.
traps_in() {
  local address
  for address in $(instructions "$1" | awk '$2 ~ /^(ud2|brk)$/ { print $1 }'); do
    [[ $(llvm_frames "$address") != *":${marked[$1]}"* ]] || frame_at "$address"
  done
}
trap_in() { traps_in "$1" | tail -n 1; }

# check_each_condition FUNCTION CONDITION...: the line has several checks, which only their branches tell apart.
check_each_condition() {
  local trap conditions=()
  for trap in $(traps_in "$1"); do
    explain_lines "WARNING: CPU: 1 PID: 71 at reported.c:${marked[$1]} $trap" "$END"
    conditions+=("$(jq -r .condition <<<"$out")")
  done
  expect_equal "${image##*-}: each condition in $1" "$(printf '%s\n' "${conditions[@]}" | sort)" "$(printf '%s\n' "${@:2}")"
}

# check_condition FUNCTION CONDITION: which is JSON.
check_condition() {
  explain_lines "WARNING: CPU: 1 PID: 71 at reported.c:${marked[$1]} $(trap_in "$1")" "$END"
  expect_json "${image##*-}: the condition in $1" '[.frames[0].line, .condition]' "[${marked[$1]},$2]"
}

check_conditions() {
  check_condition chain '"previous == 0"'
  check_each_condition pair 'a == NULL' 'b == NULL'
  check_each_condition two_statements 'a > 1' 'b > 2'
  check_condition of_device '"weight > 50"'
  check_condition always_of_device '"weight < 5"'
  check_condition of_lock '"card->lock == 0"'
  check_condition of_text null
  expect_contains "with the reason" "$out" "so the condition is not known"
  explain_lines "WARNING: CPU: 1 PID: 71 at reported.c:${marked[in_argument]} $(trap_in in_argument)" "$END"
  expect_match "a check in an argument is not the one around it" "$(jq -c .condition <<<"$out")" '^(null|"value == 7")$'
  check_condition asserted '"!(weight < 9)"'
  explain_lines "WARNING: [weight > 50] reported.c:${marked[of_device]} at $(trap_in of_device), CPU#1: sh/71" "$END"
  expect_json "a heading that quotes the condition" '[.kind, .condition]' '["warning","weight > 50"]'
  explain_lines "WARNING: reported.c:${marked[reset]} at $(trap_in reset), CPU#1: sh/71" "$(registers "$(trap_in reset)" $ZERO)"
  expect_json "a value that was changed behind the test is not shown with it" '[.condition, .values]' '["weight > 50",{}]'
  explain_lines "WARNING: reported.c:${marked[guarded]} at $(frame_at "$(instructions guarded | awk '/cmp/ { print $1 }')"), CPU#1: sh/71" \
    "$(registers "$(trap_in guarded)" 0000000000000046)"
  expect_json "a heading that names an address before the trap" '[.condition, .values]' '["weight > 50",{"weight":70}]'
  explain_lines "kernel BUG at reported.c:${marked[guarded]}!" "$(registers "$(trap_in guarded)" 0000000000000046)"
  expect_json "a BUG behind its test" '[.condition, .values]' '["weight > 50",{"weight":70}]'
  explain_lines "kernel BUG at $(trap_in guarded) [verbose debug info unavailable]" "$(registers "$(trap_in guarded)" $ZERO)"
  expect_json "without a line, a trap may be that of several checks" .condition null
  explain_lines "WARNING: CPU: 0 PID: 70 at reported.c:${marked[of_device]} $(trap_in of_device)" \
    "$(registers "$load" $ZERO)" 'Call Trace:' " $caller"
  expect_json "another CPU's registers and stack are not a warning's" '[.frames[] | [.function, .variables]]' '[["of_device",{}]]'
}

check_hung_tasks() {
  local words trace=('Call Trace:' ' <TASK>' " $(start_of mutex_lock)" " $(return_in take)" ' </TASK>')
  local hung=('INFO: task sh:201 blocked for more than 120 seconds.' "${trace[@]}")
  local owners=('Call Trace:' " $(start_of schedule)" " $(return_in doze)")
  local owned='INFO: task sh:201 is blocked on a mutex likely owned by task the holder:200.'
  local owner='[.kind, .waits_at.line, (.parties[] | .role, .comm, .pid, .tid, .waits_at.line)]'
  explain_lines 'INFO: task my big app:201 blocked for more than 120 seconds.' "${trace[@]}"
  expect_json "a task with two spaces in its name" '[.kind, .waits_at.line, .access]' "[\"hung_task\",${marked[waits]},\"&card->lock\"]"
  explain_lines 'INFO: task sh:201 blocked in I/O wait for more than 120 seconds.' "${trace[@]}"
  expect_json "one that waits for I/O" .kind hung_task
  for words in "$owned" 'INFO: task sh:201 blocked on a semaphore likely last held by task the holder:200' \
    'INFO: task sh:201 <writer> blocked on an rw-semaphore likely owned by task the holder:200 <reader>'; do
    explain_lines "${hung[@]}" "$words" 'task:the holder      state:S stack:0     pid:200   tgid:199   ppid:1' "${owners[@]}"
    expect_json "the owner is no second victim: ${words#*blocked }" "$owner" \
      "[\"hung_task\",${marked[waits]},\"holds\",\"the holder\",199,200,${marked[sleeps]}]"
  done
  print_lines "${hung[@]}" "$owned" 'task:the holder      state:S stack:0     pid:200   tgid:199   ppid:1' "${owners[@]}"
  expect_contains "as text" "$out" "the holder:200 as the lock's likely owner" "The owner is in doze"
  explain_lines "${hung[@]}" "$owned" 'task:the holder      state:R  running task     stack:0     pid:200   tgid:199' "${owners[@]}"
  expect_json "an owner that runs is not where its stack says" '.parties[] | [.tid, .frames, .waits_at]' '[200,[],null]'
  explain_lines "${hung[@]}" "$owned" "${hung[@]}"
  expect_json "an owner that is hung too has no stack there" '[.parties[] | .tid, .frames]' '[200,[]]' '[]'
  explain_lines "${hung[@]}" 'INFO: task sh:201 is blocked on a mutex, but the owner is not found.'
  expect_json "an owner that is not found" '[.kind, .parties]' '["hung_task",[]]'

  # The first frame needs instructions around it that could differ.
  explain_lines "${hung[0]}" 'Call Trace:' " $(return_in take)" \
    'app[300]: segfault at 0 ip 000055d0c0de1139 sp 00007ffd00000000 error 6 in app[1139,55d0c0de1000+1000]' \
    "Code: $(printf '90 %.0s' {1..37})b8 00 00 00 00 <c7> 00 01 00 00 00 b8 00 00 00 00 5d c3"
  expect_equal "a program's Code: is not the kernel's" "$status $(jq -cs '[(.[0] | .waits_at.line, .code, .caveats), .[1].kind]' <<<"$out")" \
    "0 [${marked[waits]},[],[],\"segfault\"]"
  oops $GOOD "${hung[@]}" 'Oops: invalid opcode: 0000 [#1] SMP'
  expect_json "a report without an end mark does not take in the next oops" '[.title, .frames[-1].function]' \
    '["Hung task","take"]' '["Oops: invalid opcode","weigh"]'
  explain_lines "${hung[0]}" "$TASK" "${owners[@]}"
  expect_json "nor the next dump, if its own stack is lost" '[.kind, .waits_at]' '["hung_task",null]' '["unknown",null]'
}

check_story() {
  local report=('BUG: kernel NULL pointer dereference, address: 0000000000000008' "$TASK" "$(registers "$load" $ZERO)" 'Call Trace:' " $caller" "$END")
  local other=("$TASK" 'Call Trace:' " $(return_in doze)" "$END")
  explain_lines "${report[@]}" "${other[@]}" "${report[@]}" "${report[@]}" 'Kernel panic - not syncing: Fatal exception'
  expect_json "each report has its number, and that of the first like it" '[.number, .repeat_of]' '[1,null]' '[2,null]' '[3,1]' '[4,1]'
  print_lines "${report[@]}" "${other[@]}" "${report[@]}" "${report[@]}"
  expect_match "as text, repeats are counted" "$(grep -c 'is NULL' <<<"$out") $out" '^1 .*report 1 has 2 repeats, of which the last is its report 4: NULL'
  explain_lines 'refcount_t: underflow; use-after-free.' "WARNING: CPU: 1 PID: 71 at reported.c:${marked[of_device]} $(trap_in of_device)" "$END"
  expect_json "a message whose warning is lost does not take another's" .kind refcount warning
  explain_lines 'rcu: INFO: rcu_sched detected stalls on CPUs/tasks:' 'rcu:  1-...0: (0 ticks this GP)' 'rcu:  2-...0: (0 ticks this GP)' \
    'NMI backtrace for cpu 1' "$TASK" "$(registers "$load" $GOOD)" 'Call Trace:' " $caller" \
    'NMI backtrace for cpu 2' "${TASK/1/2}" "$(registers "$(return_in doze)" $GOOD)" 'Call Trace:' " $caller"
  expect_json "a stall has each of its CPUs" '[.blames.function, (.stacks[] | .role, .object, .blames.function)]' '["weight_of","stuck_cpu","2","doze"]'
}

check_lockups() {
  local stall=('rcu: INFO: rcu_sched detected stalls on CPUs/tasks:' 'rcu:  1-...0: (0 ticks this GP)')
  explain_lines 'watchdog: BUG: soft lockup - CPU#1 stuck for 22s! [sh:71]' "$TASK" \
    "$(registers "$(start_of _raw_spin_unlock_irqrestore)" $GOOD)" 'Call Trace:' " $(return_in let_go)"
  expect_json "a CPU that lets go of a lock does not wait on it" '[.waits_at.function, .operation, .access]' '["let_go",null,null]'
  explain_lines "${stall[@]}" 'Task dump for CPU 1:' 'task:sh state:R  running task' 'Call Trace:' " $(return_in doze)"
  expect_json "a running task is not where it last slept" '[.title, .waits_at, .frames]' '["RCU stall",null,[]]'
  explain_lines "${stall[@]}" 'BUG: scheduling while atomic: sh/71/0x00000002' "$TASK" 'Call Trace:' " $(return_in doze)"
  expect_json "a later dump is not a stall's" '[.kind, .waits_at]' '["lockup",null]' '["scheduling_while_atomic",null]'
  local hard=("$TASK" "$(registers "$load" $GOOD)" 'Call Trace:' " $caller")
  explain_lines 'watchdog: Watchdog detected hard LOCKUP on cpu 1' 'NMI backtrace for cpu 1' "${hard[@]}"
  expect_json "a hard lockup has the stack of its CPU" .waits_at.function weight_of
  explain_lines 'watchdog: Watchdog detected hard LOCKUP on cpu 3' "${hard[@]}"
  expect_json "and not of the one that noticed" .waits_at null
}

check_last_calls() {
  local next
  next=$(start_of behind_give_up)
  [[ $image != *arm64 ]] || {
    probe --format=json --decode <<<"lr : $next"
    expect_json "arm64: the link register behind a function's last call" .frames[0].function give_up
  }
  probe --format=json --decode < <(printf ' %s\n' "$(return_in refill)" "$next" "$caller")
  expect_json "${image##*-}: a call that never returns is in the function before" \
    'select(.offset == 0) | [.frames[0].function, .frames[0].line]' "[\"give_up\",${marked[gives_up]}]"
  explain_lines "$TASK" 'Call trace:' " $(return_in refill)" " $next" " $caller"
  expect_json "also in a report" "$FUNCTIONS" '["refill","give_up","weigh"]'
  probe --format=json --decode < <(printf '%s\n' " $(return_in el1h_64_irq)" " $next" "calling  $next @ 1" \
    "pc : $next" 'Call trace:' " $next" " $(start_of behind_return)")
  expect_json "but not if it was interrupted, is a pointer, has failed or follows no call" .frames[0].function \
    el1h_64_irq behind_give_up{,,,} behind_return
}

use_arch x86_64
check_stack_dumps
check_exceptions
check_divisions
check_sanitizers
check_conditions
check_hung_tasks
check_lockups
check_story
check_last_calls
use_arch arm64
check_arm64_exceptions
check_conditions
check_last_calls
