# shellcheck shell=bash disable=SC2154
# --why from a system call's name alone, on the generated failures of testdata/failures, against the twin kernel's answers.
#
#   WHY_SET            is held-out or sealed, to take that set of answers instead of the working one
#   WHY_ONCE=yes       makes each call fail only once, while `probe` waits with probes on error sites alone
#   WHY_ONLY           is a regular expression for whole names of cases; WHY_SAMPLE and WHY_SEED pick among those
#   WHY_SOURCE=no      gives `probe` no source
#   WHY_RECORD=yes     records each run too, for scripts/judge-recordings
#
# PROBELINE_KEEP gets the table `verdicts`, and in `answers` each case's JSON, stderr, kernel log, seconds and recording.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/generated_failures.sh
source "$library/generated_failures.sh"

seconds_for_case=120

# keep_cases FILE: of the expected answers on stdin, print those of the cases that FILE names.
keep_cases() { jq -c --rawfile names "$1" '.case as $case | select($names | split("\n") | index([$case]))'; }

# built_as_twin TREE: of the expected answers on stdin, leave out those in a definition that gdb finds no code for. The
# configuration picks one of the two of ext4_ioctl_setproject, and both return the same error.
built_as_twin() {
  local answer file function first last questions lines
  jq -r '[.file, .function, (.ran | min, max), tojson] | join(" ")' | while read -r file function first last answer; do
    if (($(grep -cE "^([a-z].*[ *])?$function\(.*[^;]$" "$1/$file") > 1)); then
      mapfile -t questions < <(seq -f "--eval-command=info line $file:%g" "$first" "$last")
      lines=$(gdb -batch -nx "${questions[@]}" "$(vmlinux)" 2>&1 </dev/null || true)
      [[ $lines == *'starts at address'* || $lines != *'contains no code'* ]] || continue
    fi
    echo "$answer"
  done
}

refuse() { fail "$@" && exit 1; }

prepare() {
  local failures=$repository/testdata/failures set=${WHY_SET:-working} tree
  local with_source=${WHY_SOURCE:-yes} with_recording=${WHY_RECORD:-no} fails_once=${WHY_ONCE:-no}
  [[ $set =~ ^(working|held-out|sealed)$ ]] || refuse "WHY_SET names a set" "$set" "working, held-out or sealed"
  [[ $kernel_name == 6.12-*amd64 ]] || refuse "the answers are for this kernel" "$kernel_name" "6.12 on amd64"
  gcc -O1 -static -o failures "$failures"/*.c
  cp "$failures/verdicts.jq" .
  jq -r '[.system_call, .case] | @tsv' "$failures/answers/$set.jsonl" | choose_cases | cut -f2 >names
  [[ -s names ]] || refuse "a case is chosen" none "a match for WHY_ONLY"
  tree=$(kernel_folder source)
  keep_cases names <"$failures/answers/$set.jsonl" | built_as_twin "$tree" >chosen.jsonl
  echo "$kernel_name" >kernel
  [[ $with_source == no ]] || bring_source_tree "$tree"
  bring_jq
  # QEMU 7.2 garbles the flags at a probe right behind `cmpxchg16b`, and some chains lead into the slab allocator.
  boot_with clearcpuid=cx16 printk.devkmsg=on
  remember tree with_source with_recording fails_once
  allow_seconds $((seconds_for_case * $(wc -l <names)))
}

# wait_for_case CASE ERRORS OPTION...: the case runs beside `probe`, once that has said in the file ERRORS that it waits.
wait_for_case() {
  timeout -s KILL $seconds_for_case probe -v "${@:3}" --max-hits 1 &
  until grep -q ^Tracing "$2" || ! kill -0 $!; do sleep 0.1; done
  ./failures run "$1"
  wait $!
}

# explain_case SYSTEM_CALL CASE
explain_case() {
  local options=() kept=answers/$2 start=${EPOCHREALTIME/./} taken
  mkdir -p "${kept%/*}"
  [[ $with_source == no ]] || options+=(-s "$tree")
  [[ $with_recording != yes ]] || options+=(--record "$kept.rec")
  # If the guest dies, the end of its console names the case.
  echo "<2>case $2" >/dev/kmsg
  options+=(--why "$1" --comm marked --format=json)
  # shellcheck disable=SC2094
  if [[ $fails_once == yes ]]; then
    wait_for_case "$2" "$kept.err" "${options[@]}"
  else
    timeout -s KILL $seconds_for_case probe "${options[@]}" --rerun -- ./failures run "$2"
  fi </dev/null >>"$kept.json" 2>"$kept.err" || echo "$2: status $?" >>stopped
  taken=$(((${EPOCHREALTIME/./} - start) / 10000))
  printf '%d.%02d\n' $((taken / 100)) $((taken % 100)) >"$kept.seconds"
  dmesg -c >"$kept.log"
  ! grep -q 'WARNING:' "$kept.log" || fail "$2 leaves the kernel well" "$(grep -A 12 -m 1 WARNING: "$kept.log")" "no warning"
}

run() {
  local system_call case
  # A case that ends otherwise on this kernel has no expected answer.
  jq -r '[.case, .errno] | @tsv' chosen.jsonl >errors
  ./failures run - <names >results
  awk 'NR == FNR { error[$1] = $2; next } $2 == error[$1] { print $1 }' errors results >alike
  keep_cases alike <chosen.jsonl >cases.jsonl
  mkdir answers
  : >stopped
  while read -r system_call case; do
    explain_case "$system_call" "$case"
  done < <(jq -r '[.system_call, .case] | @tsv' cases.jsonl)
  judge_answers verdicts.jq cases.jsonl answers "$with_source" >verdicts
  send_home cases.jsonl results answers stopped verdicts
}

conclude() {
  local case verdict expected got median
  while IFS=$'\t' read -r case verdict expected got; do
    [[ $verdict == right ]] || note "  $verdict: $case: $got; expected $expected"
  done <verdicts
  median=$(find answers -name '*.seconds' -exec cat {} + | sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }')
  note "$(($(wc -l <names) - $(wc -l <cases.jsonl))) cases are set aside, for another result or definition on this kernel"
  note "$(tally_verdicts verdicts); the median takes $median s"
  check_at_least "a case is judged" "$(wc -l <verdicts)" 1
  check_equal "probe ends well and in time" "$(<stopped)" ""
  check_equal "every call is reported" "$(cases_judged missing verdicts)" ""
  check_equal "no answer is wrong" "$(cases_judged wrong verdicts)" ""
}
