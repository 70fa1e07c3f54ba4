# shellcheck shell=bash disable=SC2016
# Time commands by turns, and print a line of the table for each. A command is one string, and starts with the name
# that PATH finds; `<FILE` may end it.

MOST_ROUNDS=${PROBELINE_ROUNDS:-10}
SECONDS_PER_ROW=30

# The shell that a redirection needs would add a quarter to the fastest commands, so the others get none.
without_shell() { if [[ $1 == *' <'* ]]; then echo "sh -c \"exec $1\""; else echo "$1"; fi; }

# Before each run of a cold row. A run with no index includes writing one.
reset_index() { [[ ${index:?} == present ]] || rm -rf "${XDG_CACHE_HOME:?}/probeline"; }

# warm_up COMMAND: print its peak RSS in KiB, and its seconds.
warm_up() {
  reset_index
  /usr/bin/time -f '%M %e' -o usage sh -c "exec $1" >/dev/null 2>errors </dev/null ||
    { echo "scripts/bench: failed: ${1:0:200}" && tail -n 5 errors && exit 1; } >&2
  cat usage
}

# peak_anonymous COMMAND: in KiB. The kernel keeps no such peak, and polling misses short runs. But the figure can only
# fall in a few system calls, so gdb reads it before each of them.
peak_anonymous() {
  reset_index
  cat >stops <<EOF
catch syscall munmap mremap madvise brk exit_group
commands
python print(open("/proc/%d/status" % gdb.selected_inferior().pid).read())
continue
end
run ${1#* } >/dev/null 2>&1
EOF
  gdb -nx -batch -readnever -x stops "$(command -v "${1%% *}")" 2>errors </dev/null |
    gawk '$1 == "RssAnon:" && $2 > peak { peak = $2 } END { print peak }'
}

# time_once COMMAND: print its seconds.
time_once() {
  reset_index
  hyperfine -N --runs 1 --style none --export-json run.json "$(without_shell "$1")" >/dev/null
  jq -r '.results[0].mean' run.json
}

# median FILE
median() { sort -g "$1" | gawk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'; }

print_heading() {
  echo '| Row | `probe` | ms | Beside | ms | Ratio | Peak RSS, MB | Anonymous, MB |'
  echo '|---|---|--:|---|--:|--:|--:|--:|'
}

# compare LABEL COMMAND [LABEL COMMAND]...: a line for each later command, with its time over the first one's. With a
# baseline, that build runs the first command in their place.
compare() {
  local labels=() commands=() rss=() anonymous repeated=() usage i round started
  [[ -z ${PROBELINE_BASELINE-} ]] || set -- "$1" "$2" baseline "baseline ${2#probe }"
  for ((i = 1; i < $#; i += 2)); do labels+=("${*:i:1}") commands+=("${*:i+1:1}"); done
  for i in "${!commands[@]}"; do
    usage=$(warm_up "${commands[i]}")
    rss[i]=${usage%% *} usage=${usage#* }
    # What takes minutes is run once.
    if ((${usage%%.*} < SECONDS_PER_ROW)); then repeated+=("$i") && : >"times$i"; else echo "$usage" >"times$i"; fi
  done
  anonymous=$(peak_anonymous "$2")
  started=$SECONDS
  for ((round = 0; round < MOST_ROUNDS && (round < 3 || SECONDS - started < SECONDS_PER_ROW); round++)); do
    for i in "${repeated[@]}"; do time_once "${commands[i]}" >>"times$i"; done
  done
  for ((i = 1; i < ${#commands[@]}; i++)); do
    gawk -v row="${row:?}" -v ours="${labels[0]}" -v other="${labels[i]}" -v first="$(median times0)" \
      -v second="$(median "times$i")" -v rss="${rss[0]}" -v other_rss="${rss[i]}" -v anonymous="$anonymous" '
      function rounded(value) { return sprintf(value < 2 ? "%.2f" : value < 20 ? "%.1f" : "%.0f", value) }
      function megabytes(kib) { return rounded(kib * 1024 / 1e6) }
      BEGIN {
        printf "| %s | %s | %s | %s | %s | %s | %s : %s | %s |\n", row, ours, rounded(first * 1000), other,
          rounded(second * 1000), rounded(second / first), megabytes(rss), megabytes(other_rss), megabytes(anonymous)
      }'
  done
}
