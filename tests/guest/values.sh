# shellcheck shell=bash disable=SC2154
# Every value marked in testdata/values is recorded exactly, at every hit, or its probe is refused.

# shellcheck source=tests/guest/lib/known_values.sh
source "$library/known_values.sh"

# The targets, and how many values each must record, so that refusing everything does not pass.
declare -A floors=(
  [values_gcc_O0_dwarf4]=165 [values_gcc_O0_dwarf5]=165 [values_gcc_O2_dwarf4]=145 [values_gcc_O2_dwarf5]=145
  [values_clang_O0_dwarf4]=165 [values_clang_O0_dwarf5]=165 [values_clang_O2_dwarf4]=135 [values_clang_O2_dwarf5]=135
  [values_gcc_O0_dwarf4.ko]=165 [values_gcc_O2_dwarf5.ko]=145
  [values_clang_O0_dwarf5.ko]=165 [values_clang_O2_dwarf4.ko]=135
)

targets() { printf '%s\n' "${!floors[@]}" | sort; }

# A newer compiler could stop producing a kind of location, and its case would then prove nothing.
check_the_fixtures_are_hard() {
  local kind missing=()
  { readelf --debug-dump=info,loc values_gcc_O2_dwarf[45].ko values_gcc_O2_dwarf4 && nm values_gcc_O2_dwarf5.ko; } >dump
  for kind in DW_OP_{reg,fbreg,addr,piece,entry_value,implicit_pointer,neg} DW_AT_{const_value,bit_offset,data_bit_offset} \
    ': 48; DW_OP_stack_value' 'location view pair' propagated.constprop scalar_replaced.isra; do
    grep -qF "$kind" dump || missing+=("$kind")
  done
  rm dump
  check_equal "readelf finds every kind of location in the fixtures" "${missing[*]}" ""
}

# Asks about each value alone, so that one refusal does not hide its neighbours. That is quick on the host and slow
# under emulation. Writes TARGET.accepted (row number, then the row) and TARGET.refused.
sort_out_refusals() {
  local target=$1 option row=0 point expression value broken=()
  option=$(target_option "$target")
  while IFS=$'\t' read -r point expression value; do
    row=$((row + 1))
    attempt probe "$option" "./$target" -D "$point v$row=$expression"
    if ((status == 0)); then
      printf '%s\t%s\t%s\t%s\n' "$row" "$point" "$expression" "$value" >&3
    elif ((status > 160)) && [[ $err == *$'\n'*'Error: Failed to add events.' ]]; then
      echo "$point $expression: ${err%%$'\n'*}" >&4
    else
      broken+=("$point $expression: status $status")
    fi
  done <expectations 3>"$target.accepted" 4>"$target.refused"
  forget_attempt
  check_equal "$target: every probe is resolved, or refused with a reason" "${broken[*]}" ""
}

prepare() {
  build_known_values "$(targets | sed -n 's/^values_\([^.]*\)$/\1/p' | xargs)" \
    "$(targets | sed -n 's/^values_\(.*\)\.ko$/\1/p' | xargs)"
  check_the_fixtures_are_hard
  for target in $(targets); do sort_out_refusals "$target"; done
}

# One event a point, with all its accepted values, named vROW.
add_probes() {
  local target=$1 options
  mapfile -t options < <(awk -F '\t' '
    $2 != point { point = $2; printf "%s--add=values:row%d=%s", (NR > 1 ? "\n" : ""), $1, point }
    { printf " v%d=%s", $1, $3 }' "$target.accepted")
  attempt probe "$(target_option "$target")" "./$target" "${options[@]}"
}

check_target() {
  local target=$1 row point expression value got recorded=0 wrong=''
  local -A seen=()
  add_probes "$target"
  ((status == 0)) || { fail "$target: the kernel takes every resolved probe" "$err" "status 0" && return; }
  record values run_cases "$target"
  # Each row's distinct values, between commas: one wrong hit among right ones is a failure too.
  while IFS='=' read -r row got; do seen[$row]+=${seen[$row]:+,}$got; done < <(
    printf '%s\n' "${hits[@]}" | grep -oE 'v[0-9]+=("[^"]*"|[^ ]*)' | sort -u
  )
  while IFS=$'\t' read -r row point expression value; do
    got=${seen[v$row]:-no hit}
    if same_value "$got" "$value"; then
      recorded=$((recorded + 1))
    else
      wrong+="$point $expression is $value, recorded $got: $(grep -oh " v$row=[^ ]*" "$tracefs/dynamic_events" | sort -u | tr -d '\n' || true)"$'\n'
    fi
  done <"$target.accepted"
  forget_attempt
  note "$target: $recorded recorded, $(wc -l <"$target.refused") refused, of $(wc -l <expectations)"
  check_equal "$target: no wrong value" "${wrong%$'\n'}" ""
  check_at_least "$target: enough values are recorded" "$recorded" "${floors[$target]}"
}

run() {
  for target in $(targets); do
    [[ $target != *.ko ]] || insmod "$target"
    check_target "$target"
    reset_tracing
    [[ $target != *.ko ]] || rmmod "${target%.ko}"
  done
}
