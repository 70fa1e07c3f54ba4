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
  dmesg -c >logs/hung_task
  for name in $(cut -f2 cases) warning bug; do provoke "$name"; done
  if [[ -f $kfence ]]; then echo 1 >$kfence && provoke use_after_free && echo 0 >$kfence; fi
  send_home logs
}

# verdict BROKEN MEANING: of the last log. A name may be that of the value or of where it was loaded from.
verdict() {
  jq -rs --arg broken "($1)\$" --arg meaning "$2" 'map(select(.kind != "warning"))[0] // {} | . as $report | .culprit
    | if $report.kind == null then "missing" elif . == null then "unknown"
      elif any(.names[].expression, .origin // empty; test($broken)) and (.meaning | contains($meaning)) then "right"
      else "wrong" end
      + "\t\([.names[]?.expression, .origin // empty, .meaning // $report.caveats[]?] | join(", "))"' <<<"$out"
}

judge_faults() {
  local group name broken meaning right total
  while IFS=$'\t' read -r group name broken meaning; do
    explain_log "$name"
    echo "$group"$'\t'"$(verdict "$broken" "$meaning")"$'\t'"$name"
  done <cases >verdicts
  forget_attempt
  for group in fitted later; do
    right=$(grep -c "^$group"$'\tright' verdicts || true) total=$(grep -c "^$group" verdicts || true)
    note "$group cases: the culprit is right in $right of $total"
  done
  grep -v $'\tright\t' verdicts | while read -r name; do note "  $name"; done || true
  check_at_least "the culprit is right in 90%" $((100 * $(grep -c $'\tright\t' verdicts) / $(wc -l <verdicts))) 90
  check_equal "each has a report, and no culprit is wrong" "$(grep -E $'\t(wrong|missing)\t' verdicts || true)" ""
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

conclude() {
  judge_faults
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
  else
    skip KFENCE "this kernel is built without it"
  fi
  cat logs/{drop_link,clear_link} >logs/two
  explain_log two
  check_equal "a later report may follow from the first" "$(jq -cs 'map(.follows_other)' <<<"$out")" '[false,true]'
}
