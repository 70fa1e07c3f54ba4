# shellcheck shell=bash disable=SC2154
# --why on every failing system call of testdata/why/failing_calls.c, with the kernel's source and without.
# `choose_cases` says how to try only some functions.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  build_failing_calls
  choose_cases <expectations >chosen_cases
  mv chosen_cases expectations
  allow_seconds 900
}

run() {
  local function file
  load_tun
  for function in $(cut -f2 expectations | uniq); do
    file=$(awk -v name="$function" '$2 == name { print $3; exit }' expectations)
    explain_into with_source -s source --depth 0 --why "$function@$file" -- ./failing_calls "$function"
    explain_into without_source --depth 0 --why "$function@$file" -- ./failing_calls "$function"
  done
  send_home with_source without_source
}

conclude() {
  judge with_source
  check_verdicts "${kernel_name%-*} with the source" with_source 90
  judge without_source
  check_verdicts "${kernel_name%-*} without the source" without_source 75
}
