# shellcheck shell=bash
# The judging of --cover against gcov.

# counts_in JSON_FILE: print FILE LINE COUNT, where the count may be `ran` or `null`.
counts_in() { jq -r '"\(.file) \(.line) \(.count // if .ran then "ran" else null end)"' "$1"; }

# judge_counts COUNTS EXPECTED: print VERDICT FILE LINE EXPECTED... GOT for each expected line. It has more than one
# expected count where two gcovs differ, and then either is right.
judge_counts() {
  awk 'FILENAME == ARGV[1] { got[$1 " " $2] = $3; next }
    { count = ($1 " " $2) in got ? got[$1 " " $2] : "null"
      verdict = count == "null" ? "unknown" : "wrong"
      for (i = 3; i <= NF; ++i) {
        if (count == $i) verdict = "exact"
        else if (verdict == "wrong" && count != "0" && $i > 0) verdict = count == "ran" ? "ran" : "inexact"
      }
      print verdict, $0, count }' "$@"
}

# tally_counts VERDICTS...
tally_counts() {
  awk '{ ++all; ++count[$1] }
    END { counted = all - count["unknown"] - count["ran"]
      printf "%d lines, %.1f%% counted, %.1f%% more known to have run, %d wrong, %d counts (%.2f%%) inexact\n", all,
        100 * counted / all, 100 * count["ran"] / all, count["wrong"], count["inexact"], 100 * count["inexact"] / counted }' "$@"
}

# check_counts COUNTED EXACT VERDICTS...: so many percent of the lines get a count, and so many of those are exact.
check_counts() {
  local all counted
  all=$(cat "${@:3}" | wc -l) counted=$(cat "${@:3}" | grep -cvE '^(unknown|ran) ')
  note "all: $(tally_counts "${@:3}")"
  check_at_least "$1% of the lines get a count" $((100 * counted / all)) "$1"
  check_equal "no line is falsely said to have run, or never to have run" "$(grep '^wrong ' "${@:3}")" ""
  check_at_least "$2% of the counts are exact" $((100 * $(cat "${@:3}" | grep -c '^exact ') / counted)) "$2"
}
