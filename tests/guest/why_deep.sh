# shellcheck shell=bash disable=SC2154
# --why from a system call's name alone, on each case of testdata/why/deep_calls.c: with --rerun, and in a single run.
# `choose_cases` says how to try only some system calls. WHY_MODES=rerun leaves out the single runs.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local cases=$repository/testdata/why/deep_calls.c modes=${WHY_MODES:-rerun|once}
  compile gcc -w -rdynamic -o deep_calls "$cases"
  list_expectations "$cases" "$(kernel_folder source)" | choose_cases >expectations
  bring_core_source
  remember modes
  allow_seconds 1500
}

run() {
  local name
  for name in $(cut -f2 expectations | uniq); do
    explain_into answers.rerun -s source --why "$name" --rerun -- ./deep_calls "$name"
    [[ ! once =~ $modes ]] || explain_into answers.once -s source --why "$name" -- ./deep_calls "$name"
  done
  send_home answers.*
}

conclude() {
  local exam="${kernel_name%-amd64} from the system call"
  note "$(wc -l <expectations) cases in $(cut -f2 expectations | uniq | wc -l) system calls, $(grep -c 'by pointer' expectations) by pointer"
  judge answers.rerun
  check_verdicts "$exam, with --rerun" answers.rerun 90
  [[ -f answers.once ]] || return 0
  judge answers.once '.*' answers.rerun
  check_verdicts "$exam, once" answers.once 60
}
