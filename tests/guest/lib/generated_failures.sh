# shellcheck shell=bash
# The judging of what --why says of the failures of testdata/failures. A folder of answers has a file CASE.json for each.

# judge_answers JUDGE CASES FOLDER yes|no: print the table of verdicts. The last word says whether `probe` had the source.
judge_answers() {
  local case
  for case in $(jq -r .case "$2"); do
    # The case prints its own result among the answers.
    [[ ! -f $3/$case.json ]] || awk -v name="$case" '/^[{]/ { print name "\t" $0 }' "$3/$case.json"
  done | jq -nrR --slurpfile expected "$2" --arg source "$4" -f "$1"
}

# cases_judged VERDICT TABLE
cases_judged() { awk -F '\t' -v verdict="$1" '$2 == verdict { print $1 }' "$2"; }

# tally_verdicts TABLE
tally_verdicts() {
  local verdict tally
  tally="$(wc -l <"$1") cases"
  for verdict in right candidates unknown missing wrong; do tally+=", $(cases_judged $verdict "$1" | wc -l) $verdict"; done
  echo "$tally"
}
