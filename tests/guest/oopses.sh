# shellcheck shell=bash disable=SC2154
# Real oopses, each with one known cause: testdata/oops is loaded in the guest, and the host explains what it logged.

prepare() {
  local headers=headers make=(make)
  [[ $kernel_name == *-amd64 ]] || headers=arm64-headers make+=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
  headers=$(kernel_folder $headers)
  # Its build tools need a newer C library and compiler than Debian 12 has.
  if [[ $kernel_name == 7.* ]]; then
    "$repository/scripts/in-debian-13" scripts/packages modules >/dev/null
    make=(env "PROBELINE_SHARED=$headers:$PWD" "$repository/scripts/in-debian-13" make)
  fi
  mkdir module logs
  "${make[@]}" -s -C "$PWD/module" -f "$repository/testdata/oops/Makefile" HEADERS="$headers/build" >make.log 2>&1 ||
    { tail -n 30 make.log && false; }
  sed -n 's/^CASE(\([a-z_0-9]*\), "\(.\+\)", "\([^"]*\)").*/\1\t\2\t\3/p' module/faults.c | sed 's/^/fitted\t/' >cases
  sed -n 's/^CASE(\([a-z_0-9]*\), "\(.\+\)", "\([^"]*\)").*/\1\t\2\t\3/p' module/later_faults.c | sed 's/^/later\t/' >>cases
  sed -i 's/\\\\/\\/g' cases
  # arm64 does not trap on a zero divisor.
  [[ $kernel_name == *-amd64 ]] || sed -i '/\tzero$/d' cases
  allow_seconds 200
}

# provoke CASE: the shell that asks for it is killed.
provoke() {
  { sh -c "echo $1 >/proc/probeline_oops"; } 2>/dev/null || true
  dmesg -c >"logs/$1"
}

run() {
  local name kfence=/sys/module/kfence/parameters/sample_interval
  echo 0 >/proc/sys/kernel/panic_on_oops
  echo 1 >/proc/sys/kernel/printk
  insmod module/oopses.ko
  dmesg -c >/dev/null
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

explain_log() { attempt probe -k "$(vmlinux)" -s "$sources" -m module/oopses.ko --format=json --explain "logs/$1"; }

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

marked() { grep -n "// $1\$" module/reports.c | cut -d: -f1; }

# resaved SHAPE: a log from stdin, as people and their tools pass one on.
resaved() {
  case $1 in
    CRLF) sed 's/$/\r/' ;;
    syslog) sed 's/^/Dec 29 03:14:00 node1 kernel: /' ;;
    levels) sed 's/^\(\[[^]]*\]\)/node1: kern: warning: \1:/' ;;
    logcat) sed 's/^\[[^]]*\]/12-29 03:14:00.123     0     0 W Kernel  :/' ;;
    quoted) fmt -s -w 40 | sed 's/^/> /' ;;
    cut) fold -w 76 ;;
    joined) sed 's/^\[[^]]*\]//' | tr '\n' ' ' ;;
    escaped) sed 's/^\[[^]]*\]//; s/$/#012/' | tr -d '\n' ;;
    JSON) jq -Rsc '{message: .}' ;;
    mail) echo $'Content-Transfer-Encoding: quoted-printable\n' && sed 's/=/=3D/g; s/\(.\{41\}\)\(.\)/\1=\n\2/g' ;;
  esac
}

check_shapes() {
  local shape plain story='[.kind, .access, .culprit, [.frames[] | [.function, .line, .variables]]]'
  explain_log path_reference
  plain=$(jq -c "$story" <<<"$out")
  for shape in CRLF syslog levels logcat quoted cut joined escaped JSON mail; do
    resaved $shape <logs/path_reference >logs/resaved
    explain_log resaved
    check_equal "a log has the same story: $shape" "$(jq -c "$story" <<<"$out")" "$plain"
  done
  sed '/RIP: 0010\| pc : /d' logs/socket_of_sock >logs/headless
  explain_log headless
  check_equal "without its instruction, no caller is blamed" "$(jq -c '[.culprit, .frames[0].line]' <<<"$out")" '[null,0]'
  sed -E '/Code:/ s/[<(][0-9a-f]{2}/&@/; s/([<(])..@/\1ee/' logs/path_reference >logs/other_code
  explain_log other_code
  check_match "other Code: bytes are another build" "$status $(jq -c '[.culprit, .caveats]' <<<"$out")" '^234 \[null,.*Code: line'
}

conclude() {
  sources=$(kernel_folder source)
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
