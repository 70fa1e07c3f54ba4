# shellcheck shell=bash disable=SC2154
# Indirect calls are followed where the kernel rewrites them at boot: for FineIBT on the clang kernel, and with thunks
# against Indirect Target Selection on 7.3. The suite changes the kernel's command line, so it needs a boot of its own.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  local rewriting=its
  [[ $kernel_name != *-clang-* ]] || rewriting=fineibt
  case $rewriting in
    fineibt) boot_with cfi=fineibt ;;
    # The thunks are only used without retpolines, and those are only left out for a processor with enhanced IBRS.
    its) boot_with setcpuid=ibrs_enhanced spectre_v2=eibrs indirect_target_selection=force ;;
  esac
  compile gcc -o set_option "$repository/testdata/live/set_option.c"
  bring "$(command -v jq)"
  remember rewriting
  allow_seconds 120
}

# A keep-alive time of 40000 is refused behind two indirect calls.
check_chain() {
  attempt probe -v --format=json --why setsockopt --rerun -- ./set_option 40000
  check_match "$1" "$(jq -r '[.chain[].function] | join(" ")' <<<"$out")" 'sock_common_setsockopt tcp_setsockopt do_tcp_setsockopt'
  check_equal "$1: no path has a gap" "$(jq -c '[., .chain[] | .caveats[]?]' <<<"$out")" '[]'
}

run() {
  if [[ $rewriting == fineibt ]]; then
    check_contains "the kernel uses FineIBT" "$(dmesg | grep CFI)" "Using FineIBT"
    check_chain "--why goes through checked calls"
  else
    check_contains "the kernel uses the thunks" "$(</sys/devices/system/cpu/vulnerabilities/indirect_target_selection)" "Aligned branch"
  fi
  hide_debug_files
  check_chain "--why goes through the rewritten calls in the kernel's memory"
  check_contains "which is where it read them" "$err" "/proc/kcore: has the instructions"
  show_debug_files
}
