# shellcheck shell=bash disable=SC2154
# --trace shows every value marked in testdata/values exactly or as <optimized out>, and reads more than tracefs can.

# shellcheck source=tests/guest/lib/known_values.sh
source "$library/known_values.sh"

programs=(gcc_O0_dwarf5 gcc_O2_dwarf5 clang_O2_dwarf4)
modules=(gcc_O2_dwarf4 clang_O2_dwarf5)
mapfile -t targets < <(printf 'values_%s\n' "${programs[@]}" "${modules[@]/%/.ko}")
# Of all the marked values, how many must be read exactly. The optimizer drops the others.
declare -A floors=([values_gcc_O0_dwarf5]=172 [values_gcc_O2_dwarf5]=165 [values_clang_O2_dwarf4]=148
  [values_gcc_O2_dwarf4.ko]=161 [values_clang_O2_dwarf5.ko]=148)

resolves() { probe "$(target_option "$1")" "./$1" -D "$2" &>/dev/null; }

# Writes TARGET.rows: the expectations whose line can be probed, each after a 1 if tracefs can read it and else a 0.
# The others count as values that were not read.
list_rows() {
  local point expression value
  while IFS=$'\t' read -r point expression value; do
    if resolves "$1" "$point v=$expression"; then
      printf '1\t%s\t%s\t%s\n' "$point" "$expression" "$value"
    elif resolves "$1" "$point"; then
      printf '0\t%s\t%s\t%s\n' "$point" "$expression" "$value"
    fi
  done <expectations >"$1.rows"
}

prepare() {
  build_known_values "${programs[*]}" "${modules[*]}"
  # Clang leaves some lines without a row. Only the source places those, so the guest needs it as the host has it.
  mkdir source && cp "$repository"/testdata/values/*.[ch] source
  for target in "${targets[@]}"; do list_rows "$target"; done
}

# The markers have numbers where C has names.
as_marked() { sed 's/=kRed$/=-1/; s/=true$/=1/; s/=false$/=0/; s/=NULL$/=0/'; }

# One spec a point, with all its values, named vROW.
trace_rows() {
  local target=$1 options
  mapfile -t options < <(awk -F '\t' '
    $2 != point { point = $2; printf "%s--trace=%s", (NR > 1 ? "\n" : ""), point }
    { printf " v%d=%s", NR, $3 }' "$target.rows")
  export -f run_cases
  attempt probe -q -s source "$(target_option "$target")" "./$target" "${options[@]}" -- bash -c "run_cases $target"
}

check_target() {
  local target=$1 row in_tracefs point expression value got right=0 tracefs_reads=0 wrong=''
  local -A seen=()
  trace_rows "$target"
  ((status == 0)) || { fail "$target: every point is traced" "$err" "status 0" && return; }
  # Each row's distinct values, between commas: one wrong hit among right ones is a failure too.
  while IFS='=' read -r row got; do seen[$row]+=${seen[$row]:+,}$got; done < <(
    grep -oE 'v[0-9]+=("[^"]*"|<[^>]*>|[^ ]*)' <<<"$out" | as_marked | sort -u
  )
  row=0
  while IFS=$'\t' read -r in_tracefs point expression value; do
    row=$((row + 1)) tracefs_reads=$((tracefs_reads + in_tracefs))
    got=${seen[v$row]:-no hit}
    # A line can have several sites, of which only some have the value.
    ((in_tracefs)) || got=${got/,<optimized out>/}
    if same_value "$got" "$value"; then
      right=$((right + 1))
    elif ((in_tracefs)) || [[ $got != '<optimized out>' ]]; then
      wrong+="$point $expression is $value, shown as $got"$'\n'
    fi
  done <"$target.rows"
  forget_attempt
  note "$target: $right of $(wc -l <expectations) values; tracefs can read $tracefs_reads"
  check_equal "$target: each value is right, or optimized out and beyond tracefs too" "${wrong%$'\n'}" ""
  check_at_least "$target: enough of them are read" "$right" "${floors[$target]}"
  check_at_least "$target: it reads more than tracefs can" "$right" $((tracefs_reads + 1))
}

run() {
  for target in "${targets[@]}"; do
    [[ $target != *.ko ]] || insmod "$target"
    check_target "$target"
    [[ $target != *.ko ]] || rmmod "${target%.ko}"
  done
}
