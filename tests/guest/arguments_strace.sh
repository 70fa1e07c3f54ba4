# shellcheck shell=bash disable=SC2154
# The arguments that --why shows for the working set of generated failures, against strace's for the very same calls.
# WHY_ONLY is a regular expression for whole names of system calls, and WHY_SAMPLE and WHY_SEED pick among those.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  local failures=$repository/testdata/failures
  gcc -O1 -static -o failures "$failures"/*.c
  jq -r '[.case, .system_call] | @tsv' "$failures/answers/working.jsonl" | sort -k2 | choose_cases >cases
  cp -L "$(command -v strace)" .
  allow_seconds $((2 * $(wc -l <cases)))
}

run() {
  local name
  mkdir answers
  for name in $(cut -f2 cases | uniq); do
    awk -v name="$name" '$2 == name { print $1 }' cases >names
    timeout -s KILL 100 probe --why "$name" --depth 0 --comm marked --format=json \
      -- ./strace -ff -y -v -e "trace=$name" -e signal=none -o "answers/$name.strace" ./failures run - \
      <names >"answers/$name.json" 2>"answers/$name.err" || true
  done
  send_home answers
}

conclude() {
  local line pid verdict tally=''
  # The marked call is the last that its process makes.
  grep -h '^{' answers/*.json | jq -c 'select(.pending | not) | {tid, system_call, args, args_text}' | while read -r line; do
    pid=${line#*:}
    jq -c --arg theirs "$(tail -qn 2 answers/*.strace."${pid%%,*}" | grep -v '^+++' | tail -n 1 | cut -c -9999)" '. + {$theirs}' <<<"$line"
  done | jq -r -f "$repository/testdata/failures/arguments.jq" >verdicts
  for verdict in same plainer different; do tally+=", $(grep -c "^$verdict" verdicts || true) $verdict"; done
  note "$(cat answers/*.json | grep -c '^{') calls$tally"
  check_at_least "arguments are compared" "$(grep -c ^same verdicts || true)" "$(wc -l <cases)"
  check_equal "none contradicts strace's" "$(grep ^different verdicts || true)" ""
  [[ -z ${PROBELINE_KEEP-} ]] || cp verdicts "$PROBELINE_KEEP/arguments.tsv"
}
