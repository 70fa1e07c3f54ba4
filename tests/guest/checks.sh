# shellcheck shell=bash disable=SC2154
# Real reports of the kernel's own checks: testdata/checks is loaded in the guest, and the host explains what it logged.
# With PROBELINE_OWN_BOOTS=1, the cases that end the kernel or need a fresh one run too, each in a boot of its own.
# It cannot share a boot with `oopses` or `lockups`: the modules have one file in /proc, and some warnings come only once.

# SLUB checks the module's own caches, and clearing pages turns on the checks of freed ones.
checking='slub_debug=FZPU,card_* init_on_alloc=1 kasan_multi_shot'

# each_case FILTER: jq's, on each case that this kernel can run.
each_case() { jq -rc "select(.skipped == null) | $1" cases.json; }

build_program() {
  local compiler=gcc
  [[ $kernel_name == *-amd64 ]] || compiler=aarch64-linux-gnu-gcc
  mkdir programs
  cp "$repository/testdata/checks/programs/cardctl.c" programs
  $compiler -g -O2 -o programs/cardctl "$PWD/programs/cardctl.c"
}

list_cases() {
  local sources=$repository/testdata/checks
  awk -f "$sources/cases.awk" "$sources"/*.c "$sources"/programs/*.c |
    jq -c --rawfile config "$(module_headers)/.config" --arg own_boots "${PROBELINE_OWN_BOOTS-}" \
      -f "$sources/cases.jq" >cases.json
  each_case '[.name, .kind, "\(.file):\(.line)"] | @tsv' >cases
  each_case 'select((.own_boot or .is_program) | not).name' >module_cases
  each_case 'select(.is_program).name' >program_cases
}

# boot_for CASE: the log comes from the console, since the guest may not live to send it.
boot_for() {
  cat >own_boot <<END
insmod $PWD/module/checks.ko
echo 8 >/proc/sys/kernel/printk
echo 'the case starts' >/dev/kmsg
sh -c 'echo $1 >/proc/probeline_oops'
sleep 1
echo 1 >/proc/sys/kernel/printk
END
  "$repository/scripts/guest" --seconds 180 --console console \
    --append "$checking $(each_case "select(.name == \"$1\").boots")" "$kernel_name" own_boot module/checks.ko >own_boot.log 2>&1 || true
  sed '0,/the case starts/d; /\] reboot: /d; s/\r$//' console >"logs/$1"
}

prepare() {
  local name
  mkdir logs
  build_module checks
  build_program
  list_cases
  boot_with "$checking"
  for name in $(each_case 'select(.own_boot).name'); do boot_for "$name"; done
}

run() {
  local name
  echo 0 >/proc/sys/kernel/panic_on_oops
  echo 1 >/proc/sys/kernel/printk
  echo 1 >/proc/sys/debug/exception-trace
  insmod module/checks.ko
  dmesg -c >/dev/null
  for name in $(<program_cases); do
    { programs/cardctl "$name"; } 2>/dev/null || true
    dmesg -c >"logs/$name"
  done
  for name in $(<module_cases); do
    { sh -c "echo $name >/proc/probeline_oops"; } 2>/dev/null || true
    dmesg -c >"logs/$name"
  done
  send_home logs
}

explain_case() {
  local code=(-m module/checks.ko)
  ! grep -qx "$1" program_cases || code=(-x programs/cardctl)
  attempt probe -k "$image" -s "$source" "${code[@]}" --format=json --explain "logs/$1"
}

# verdict CASE: of the last answer.
verdict() {
  jq -rs --argjson case "$(grep -F "{\"name\":\"$1\"," cases.json)" --rawfile log "logs/$1" --argjson status "$status" \
    -f "$repository/testdata/checks/verdict.jq" <<<"$out"
}

check_staging() {
  local name words reason missing=()
  while read -r name words; do
    grep -qE "$words" "logs/$name" || missing+=("$name")
  done < <(each_case '"\(.name) \(.logs)"')
  check_equal "the kernel reports each case" "${missing[*]}" ""
  note "$(wc -l <cases) reports of $(cut -f2 cases | sort -u | wc -l) kinds"
  jq -rs 'map(select(.skipped)) | group_by(.skipped)[] | "\(map(.name) | join(", "))\t\(.[0].skipped)"' cases.json |
    while IFS=$'\t' read -r name reason; do skip "$name" "$reason"; done
}

# check_verdict VERDICT CHANGE: of an answer that is right but for this change, which is jq's.
check_verdict() {
  status=0
  out=$(each_case "select(.name == \"put_too_often\") | {kind, blames: {function: \"card_put\", file, line},
    message: \"refcount_t: underflow\", culprit: {names: [{expression: \"&card->users\"}]}, caveats: []} | $2")
  check_match "the judge finds this $1: $2" "$(verdict put_too_often)" "^$1"
}

check_judge() {
  local change
  check_verdict right .
  for change in '.kind = "warning"' '.blames.line += 1' '.blames.file = "lib/refcount.c"' '.message += " and overflow"' \
    '.culprit.names[].expression = "card->peer"' '.caveats = ["The image is of another build."]' '(.kind = "bug"), .'; do
    check_verdict wrong "$change"
  done
  for change in '.kind = "unknown"' '.blames = null' '.message = null' empty; do check_verdict unknown "$change"; done
}

judge_cases() {
  local group name right total image source
  image=$(vmlinux) source=$(kernel_folder source)
  while read -r group name; do
    explain_case "$name"
    echo "$group"$'\t'"$(verdict "$name")"$'\t'"$name"
  done < <(each_case '"\(.group) \(.name)"') >verdicts
  forget_attempt
  for group in $(each_case .group | sort -u); do
    right=$(grep -c "^$group"$'\tright' verdicts || true) total=$(grep -c "^$group" verdicts)
    note "$group cases: the kind and the line are right in $right of $total"
  done
  grep $'\tunknown\t' verdicts | while read -r name; do note "  $name"; done || true
  check_at_least "the answer is right in 90%" $((100 * $(grep -c $'\tright\t' verdicts || true) / $(wc -l <cases))) 90
  check_equal "none has a false statement" "$(grep -vE $'\t(right|unknown)\t' verdicts || true)" ""
}

conclude() {
  check_staging
  check_judge
  judge_cases
}
