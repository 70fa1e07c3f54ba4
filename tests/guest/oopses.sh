# shellcheck shell=bash disable=SC2154
# Real oopses, each with one known cause: testdata/oops is loaded in the guest, and the host explains what it logged.

# shellcheck source=tests/guest/lib/oops_module.sh
source "$library/oops_module.sh"

prepare() {
  build_oops_module
  sed -n 's/^CASE(\([a-z_0-9]*\), "\(.\+\)", "\([^"]*\)").*/\1\t\2\t\3/p' module/faults.c | sed 's/^/fitted\t/' >cases
  sed -n 's/^CASE(\([a-z_0-9]*\), "\(.\+\)", "\([^"]*\)").*/\1\t\2\t\3/p' module/later_faults.c | sed 's/^/later\t/' >>cases
  sed -i 's/\\\\/\\/g' cases
  # arm64 does not trap on a zero divisor.
  [[ $kernel_name == *-amd64 ]] || sed -i '/\tzero$/d' cases
  allow_seconds 200
}

run() {
  local name kfence=/sys/module/kfence/parameters/sample_interval
  load_oops_module
  # The kernel looks for hung tasks only until its first oops.
  echo 1 >/proc/sys/kernel/hung_task_timeout_secs
  sh -c 'echo hung_task >/proc/probeline_oops' >/dev/null 2>&1 &
  for _ in {1..100}; do if dmesg | grep -q run_on_write; then break; else sleep 0.2; fi; done
  echo 0 >/proc/sys/kernel/hung_task_timeout_secs
  sleep 1 # The lock's owner comes behind the task that waits.
  dmesg -c >logs/hung_task
  for name in $(cut -f2 cases) warning bug second_check device_check last_reference deleted_twice interrupted no_return; do
    provoke "$name"
  done
  if [[ -f $kfence ]]; then echo 1 >$kfence && provoke use_after_free && provoke underrun && echo 0 >$kfence; fi
  send_home logs
}

# verdict LOG BROKEN MEANING: of the last answer.
verdict() {
  jq -rs --rawfile log "logs/$1" --arg broken "$2" --arg meaning "$3" --argjson status "$status" \
    -f "$repository/testdata/oops/verdict.jq" <<<"$out"
}

# The judge has to notice each kind of false statement, in an answer that is right otherwise.
check_judge() {
  local change answer
  explain_log drop_link
  answer=$out
  for change in '.kind = "page_fault"' '.operation = "call"' '.frames[].function = "f"' '.access = "other->x"' \
    '.culprit.meaning = "a small offset from NULL"' '.culprit.names[-1].value_text = "0x8"' '.culprit.names[].expression = "v"' \
    '.culprit = null | .candidates = ["inode"]' '.caveats = ["The image is of another build."]' '., .'; do
    out=$(jq -c "$change" <<<"$answer")
    check_match "the judge finds this wrong: $change" "$(verdict drop_link '->i_sb' NULL)" '^wrong'
  done
}

judge_faults() {
  local group name broken meaning right total
  while IFS=$'\t' read -r group name broken meaning; do
    explain_log "$name"
    echo "$group"$'\t'"$(verdict "$name" "$broken" "$meaning")"$'\t'"$name"
  done <cases >verdicts
  forget_attempt
  for group in fitted later; do
    right=$(grep -c "^$group"$'\tright' verdicts || true) total=$(grep -c "^$group" verdicts || true)
    note "$group cases: the culprit is right in $right of $total"
  done
  grep -v $'\tright\t' verdicts | while read -r name; do note "  $name"; done || true
  check_at_least "the culprit is right in 90%" $((100 * $(grep -c $'\tright\t' verdicts) / $(wc -l <verdicts))) 90
  check_equal "each has one report, with no false statement" "$(grep -vE $'\t(right|unknown)\t' verdicts || true)" ""
}

check_shapes() {
  check_any_shape path_reference
  sed '/RIP: 0010\| pc : /d' logs/socket_of_sock >logs/headless
  explain_log headless
  check_equal "without its instruction, no caller is blamed" "$(jq -c '[.culprit, .frames[0].line]' <<<"$out")" '[null,0]'
  sed -E '/Code:/ s/[<(][0-9a-f]{2}/&@/; s/([<(])..@/\1ee/' logs/path_reference >logs/other_code
  explain_log other_code
  check_match "other Code: bytes are another build" "$status $(jq -c '[.culprit, .caveats]' <<<"$out")" '^234 \[null,.*Code: line'
}

# check_condition LOG CONDITION: which is JSON.
check_condition() {
  explain_log "$1"
  check_equal "$1: the condition" "$(jq -cs '.[0] | [.frames[0].line > 0, .condition]' <<<"$out")" "[true,$2]"
}

check_dumps() {
  explain_log interrupted
  check_equal "a dump from an interrupt gets its stack, and no diagnosis" \
    "$(jq -c '[.kind, .culprit, .access, (.frames[] | select(.function == "dump_from_timer").line)]' <<<"$out")" \
    "[\"unknown\",null,null,$(marked dumps)]"
  check_equal "and one frame was interrupted" "$(jq '[.frames[] | select(.interrupted)] | length' <<<"$out")" 1
  check_any_shape interrupted
  explain_log no_return
  check_equal "a dump and a BUG are two reports, each with the call that never returns" \
    "$(jq -cs 'map([.kind, (.frames[] | select(.function == "case_no_return").line)])' <<<"$out")" \
    "[[\"unknown\",$(marked 'never returns')],[\"bug\",$(marked 'never returns')]]"
}

check_owner() {
  if ! grep -q 'likely owned' logs/hung_task; then
    skip "a lock's owner" "this kernel does not name it"
    return
  fi
  explain_log hung_task
  check_equal "the owner of a lock is no second victim" \
    "$(jq -c '[.waits_at.line, (.parties[] | .comm, .waits_at.function)]' <<<"$out" | sort -u)" \
    "[$(marked waits),\"the holder\",\"msleep_interruptible\"]"
  check_any_shape hung_task
}

conclude() {
  judge_faults
  check_judge
  check_dumps
  check_owner
  check_condition second_check '"second == NULL"'
  check_condition device_check '"weight > 50"'
  explain_log last_reference
  check_equal "a reference count's report blames its user" "$(jq -c '[.kind, .blames.function]' <<<"$out")" '["refcount","case_last_reference"]'
  check_condition deleted_twice '"next == LIST_POISON1"'
  check_shapes
  explain_log warning
  check_equal "a warning's condition" "$(jq -cs '.[0] | [.kind, .condition]' <<<"$out")" '["warning","inode->i_nlink == 0"]'
  explain_log bug
  check_equal "that of a BUG, with its values" "$(jq -c '[.kind, .condition, .values]' <<<"$out")" '["bug","weight > most",{"weight":70,"most":50}]'
  explain_log hung_task
  check_equal "the line that waits, and on what" "$(jq -cs '.[0] | [.kind, .waits_at.line, .access]' <<<"$out")" \
    "[\"hung_task\",$(marked waits),\"&parcel->lock\"]"
  if [[ -f logs/use_after_free ]]; then
    explain_log use_after_free
    check_equal "KFENCE: the member, and the lines that allocated and freed it" \
      "$(jq -c 'select(.kind != "warning") | [.kind, .access, .allocated_at.line, .freed_at.line]' <<<"$out")" "[\"kfence\",\"parcel->price\",$(marked allocates),$(marked frees)]"
    explain_log underrun
    check_contains "KFENCE: an underrun is no overrun" "$(jq -r .culprit.meaning <<<"$out")" "before the start"
  else
    skip KFENCE "this kernel is built without it"
  fi
  cat logs/{drop_link,clear_link} >logs/two
  explain_log two
  check_equal "a later report may follow from the first" "$(jq -cs 'map(.follows_other)' <<<"$out")" '[false,true]'
}
