# shellcheck shell=bash disable=SC2154
# The failures of why_table, recorded without the debug file and reported on the host, beside the live answers.
# `choose_cases` says how to try only some functions.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  local cases=$repository/testdata/why/failing_calls.c file
  gcc -O1 -rdynamic -o failing_calls "$cases"
  awk '/^\/\/ [^ ]*\.c$/ { file = $2; sub(".*@", "", file) }
    /^void in_/ { print file "\t" substr($2, 4, index($2, "(") - 4) }' "$cases" | choose_cases | awk '{ print $2, $1 }' >functions
  while read -r _ file; do install -D -m 644 "$(kernel_folder source)/$file" "source/$file"; done <functions
  bring_jq
  allow_seconds 900
}

run() {
  local function file depth
  load_tun
  # A later kernel has renamed or inlined some.
  awk 'NR == FNR { has[$3]; next } $1 in has' /proc/kallsyms functions >present
  note "$(wc -l <present) of $(wc -l <functions) functions are in this kernel"
  for function in $(cut -d' ' -f1 present | uniq); do
    file=$(awk -v name="$function" '$1 == name { print $2 }' present)
    explain_into live -s source --depth 0 --why "$function@$file" -- ./failing_calls "$function"
  done
  hide_debug_files
  for function in $(cut -d' ' -f1 present | uniq); do
    # Without a file, a system call's name means the call, and the function lies further down.
    depth=0
    ! grep -q " __x64_sys_$function\$" /proc/kallsyms || depth=2
    explain_into by_offsets --record "$function.rec" --depth $depth --why "$function" -- ./failing_calls "$function"
  done
  show_debug_files
  send_home live ./*.rec
}

conclude() {
  local recording same total
  for recording in *.rec; do explain_into reported -k "$(vmlinux)" -s source --report "$recording"; done
  jq -rn --slurpfile live live --slurpfile reported reported '
    def line: .path[-1] | [.file, .line];
    def claimed: if (.candidates | length) > 1 then [.candidates[] | [.file, .line]] elif .cause == "unknown" then [] else [line] end;
    $live[] | select(.comm | startswith("case")) | . as $call | ([$reported[] | select(.comm == $call.comm) | .chain[] | select(.function == $call.function)][0]) as $other
    | if $other == null then "missing" elif ($other | claimed) == claimed and $other.cause == .cause then "same"
      elif $other | claimed == [] then "uncertain"
      elif ($other | claimed | length > 1) and claimed - ($other | claimed) == [] then "uncertain" else "other" end + " \(.function) \(line) \($other | line?)"' >compared
  same=$(grep -c ^same compared || true) total=$(wc -l <compared)
  note "$same of $total failures get the same line as live"
  grep -v ^same compared | while read -r line; do note "  $line"; done || true
  check_at_least "95% get the same line as live" $((100 * same / total)) 95
  check_equal "none gets another line, or candidates that lack the live one" "$(grep ^other compared || true)" ""
}
