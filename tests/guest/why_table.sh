# shellcheck shell=bash disable=SC2154
# --why on every failing system call of testdata/why/failing_calls.c, with the kernel's source and without.
# WHY_ONLY is a regular expression for the functions to try.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"

prepare() {
  build_failing_calls
  awk -v only="^(${WHY_ONLY:-.*})\$" '$2 ~ only' expectations >chosen
  mv chosen expectations
  remember kernel_name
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
  judge with_source
  check_verdicts "${kernel_name%-*} with the source" with_source 90
  judge without_source
  check_verdicts "${kernel_name%-*} without the source" without_source 75
}
