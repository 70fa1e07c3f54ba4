# shellcheck shell=bash
# Time commands by turns, and print a line of the table for each. A command is one string, and starts with the name
# that PATH finds; `<FILE` may end it.

MOST_ROUNDS=${PROBELINE_ROUNDS:-10}
SECONDS_PER_ROW=30

# The shell that a redirection needs would add a quarter to the fastest commands, so the others get none.
without_shell() { if [[ $1 == *' <'* ]]; then echo "sh -c \"exec $1\""; else echo "$1"; fi; }

# Before each run of a cold row. A run with no index includes writing one.
reset_index() { [[ ${index:?} == present ]] || rm -rf "${XDG_CACHE_HOME:?}/probeline"; }

# warm_up COMMAND: print its peak RSS in KiB, and its seconds of wall time and of CPU time.
warm_up() {
  reset_index
  /usr/bin/time -f '%M %e %U %S' -o usage sh -c "exec $1" >/dev/null 2>errors </dev/null ||
    { echo "scripts/bench: failed: ${1:0:200}" && tail -n 5 errors && exit 1; } >&2
  gawk '{ print $1, $2, $3 + $4 }' usage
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

# time_once COMMAND: print the seconds of wall time and of CPU time.
time_once() {
  reset_index
  hyperfine -N --runs 1 --style none --export-json run.json "$(without_shell "$1")" >/dev/null
  jq -r '.results[0] | "\(.mean) \(.user + .system)"' run.json
}

# median FILE COLUMN
median() { cut -d' ' -f"$2" "$1" | sort -g | gawk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'; }

print_heading() {
  echo '| Row | Command | Time, ms | CPU, ms | Peak RSS, MB | Anonymous, MB | Ratio | Target |'
  echo '|---|---|--:|--:|--:|--:|--:|---|'
}

# compare TARGET LABEL COMMAND [LABEL COMMAND]...: each later command's ratio is its time over the first one's.
compare() {
  local target=$1 labels=() commands=() rss=() anonymous=() repeated=() usage i round started
  for ((i = 2; i < $#; i += 2)); do labels+=("${*:i:1}") commands+=("${*:i+1:1}"); done
  for i in "${!commands[@]}"; do
    usage=$(warm_up "${commands[i]}")
    rss[i]=${usage%% *} usage=${usage#* }
    [[ ${commands[i]} != probe\ * ]] || anonymous[i]=$(peak_anonymous "${commands[i]}")
    # What takes minutes is run once.
    if ((${usage%%.*} < SECONDS_PER_ROW)); then repeated+=("$i") && : >"times$i"; else echo "$usage" >"times$i"; fi
  done
  started=$SECONDS
  for ((round = 0; round < MOST_ROUNDS && (round < 3 || SECONDS - started < SECONDS_PER_ROW); round++)); do
    for i in "${repeated[@]}"; do time_once "${commands[i]}" >>"times$i"; done
  done
  for i in "${!commands[@]}"; do
    gawk -v is_first=$((i == 0)) -v row="${row:?}" -v label="${labels[i]}" -v target="$target" \
      -v wall="$(median "times$i" 1)" -v cpu="$(median "times$i" 2)" -v first="$(median times0 1)" \
      -v rss="${rss[i]}" -v anonymous="${anonymous[i]-}" '
      function rounded(value) { return sprintf(value < 20 ? "%.1f" : "%.0f", value) }
      function megabytes(kib) { return kib == "" ? "" : rounded(kib * 1024 / 1e6) }
      BEGIN {
        printf "| %s | %s | %s | %s | %s | %s | %s | %s |\n", is_first ? row : "", label, rounded(wall * 1000),
          rounded(cpu * 1000), megabytes(rss), megabytes(anonymous), is_first ? "" : rounded(wall / first),
          is_first ? target : ""
      }'
  done
}
