# shellcheck shell=bash disable=SC2154
# --trace on the `return` or `goto` behind the deciding test of each case of testdata/why/failing_calls.c. Each has to
# fire for its own cases and for no other. `choose_cases` says how to try only some functions.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

# The `goto` behind `endbyte < offset` also fires for the test before it, with a warning that it may.
declare -A mixed_line=([6.12-amd64]=fs/sync.c:244 [6.1-amd64]=fs/sync.c:247)

prepare() {
  local case function file last callee
  build_failing_calls
  # The body of the test is the jump, perhaps behind an assignment of the error.
  while IFS=$'\t' read -r case function file _ last callee _; do
    [[ $callee != - ]] || awk -v last="$last" -v row="$case $function $file" '
      NR == last { is_block = /\{$/; if (/^\t+(switch|case)/) exit }
      NR == last + 1 && is_block && /= -E[A-Z]+;$/ { next }
      NR > last { if (/^\t+(return (ERR_PTR\()?-E|return (err|error|ret);|goto )/) print row ":" NR; exit }' "source/$file"
  done < <(choose_cases <expectations) >all_jumps
  # One branch stands for several tests there, or the tests' branches cannot be told apart.
  awk '$2 ~ /^(do_madvise|sync_file_range)$/' all_jumps | while read -r case function place; do
    probe -k "$(vmlinux)" -s source -V "$place" &>/dev/null || echo "$case $function $place"
  done >refused
  check_at_least "at most 5 of the jumps are refused" 5 "$(wc -l <refused)"
  grep -vxFf refused all_jumps | grep -v " sync_file_range ${mixed_line[$kernel_name]}\$" >jumps
  allow_seconds 300
}

run() {
  local function line specs inexact=0
  load_tun
  for function in $(cut -d' ' -f2 jumps | uniq); do
    specs=()
    while read -r line; do specs+=(--trace "$line"); done < <(awk -v name="$function" '$2 == name { print $3 }' jumps | sort -u)
    attempt probe --format=json -s source "${specs[@]}" -- ./failing_calls "$function"
    [[ $err != *"without a hit"* ]] || ((++inexact))
    check_equal "$function: each jump fires for its own cases" \
      "$(query 'map(select(.comm | startswith("case")) | "\(.comm) \(.point)") | sort | map(split(" ")[0]) | join(" ")')" \
      "\"$(awk -v name="$function" '$2 == name { print $1 }' jumps | sort | xargs)\""
    check_equal "$function: and they are as many lines" "$(query 'map(select(.comm | startswith("case")).point) | unique | length')" $((${#specs[@]} / 2))
  done
  note "$(wc -l <jumps) cases, and $(wc -l <refused) refused; $inexact functions had a warning"
}
