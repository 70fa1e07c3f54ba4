# shellcheck shell=bash
# What every black-box suite sources first. It moves to a scratch folder, and gives the suite a home, a cache and a
# tracefs of its own, so that no test can reach this machine's kernel. A command that fails outside `run` ends the suite.
#
#   run "$PROBE" -k vmlinux -D main             sets $status, $out and $err
#   expect_out "main has one site" "p:probe/main main+0"
set -Eeuo pipefail
trap 'echo "# ${BASH_SOURCE[0]##*/}:$LINENO: $BASH_COMMAND" >&2' ERR

suite=$(basename "$0" .sh)
REPOSITORY=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
BUILD=$(realpath "${PROBELINE_BUILD:-$REPOSITORY/build}")
SCRATCH=$(realpath "$(mktemp -d)")

cleanups=()
# on_exit COMMAND: run this text when the suite ends, for whatever reason.
on_exit() { cleanups+=("$1"); }
clean_up() {
  local cleanup
  for cleanup in "${cleanups[@]}"; do eval "$cleanup" || true; done
  rm -rf "$SCRATCH"
}
trap clean_up EXIT

export PROBE=$BUILD/probe PERF_PROBE=$BUILD/perf-probe TESTDATA=$REPOSITORY/testdata
# shellcheck source=scripts/cache.bash
source "$REPOSITORY/scripts/cache.bash"
export HOME=$SCRATCH/home XDG_CACHE_HOME=$SCRATCH/cache TRACEFS_PATH=$SCRATCH/tracefs LC_ALL=C
unset DEBUGFS_PATH DEBUGINFOD_URLS PERF_BUILDID_DIR
mkdir "$HOME" "$XDG_CACHE_HOME" "$TRACEFS_PATH"
cp "$TESTDATA/tracefs/README" "$TRACEFS_PATH"
cd "$SCRATCH"

# set_kprobes [LINE...]: make these the installed events; no line, no event.
# shellcheck disable=SC2120
set_kprobes() { { (($# == 0)) || printf '%s\n' "$@"; } >"$TRACEFS_PATH/kprobe_events"; }
# shellcheck disable=SC2120
set_uprobes() { { (($# == 0)) || printf '%s\n' "$@"; } >"$TRACEFS_PATH/uprobe_events"; }
kprobes() { cat "$TRACEFS_PATH/kprobe_events"; }
uprobes() { cat "$TRACEFS_PATH/uprobe_events"; }
touch "$TRACEFS_PATH"/{k,u}probe_events

# fixture NAME: build a target of testdata/Makefile, once for all suites, and print its path. Do not change the file.
fixture() {
  local folder=${PROBELINE_FIXTURES:-$SCRATCH/fixtures}
  mkdir -p "$folder"
  MAKEFLAGS='' flock "$folder/${1//\//-}.lock" make -s -C "$TESTDATA" "OUT=$folder" "$folder/$1" >&2 || return
  echo "$folder/$1"
}

# read_markers ARRAY PATH...: the associative array gets the line of each `// @name` in these sources.
read_markers() {
  local -n lines_of=$1
  local number marker
  while IFS=: read -r number marker; do
    # shellcheck disable=SC2034 # It is the caller's array.
    lines_of["${marker#*@}"]=$number
  done < <(grep -rhno '// @[a-z_]*$' "${@:2}")
}

has_asan() { grep -qa __asan_init "$PROBE"; }

# build_with_library OUTPUT SOURCE [FLAG...]: a program that uses libprobeline.
build_with_library() {
  local libraries linker=(g++)
  ! has_asan || linker=(clang++ '-fsanitize=address,undefined')
  read -ra libraries < <(MAKEFLAGS='' make -s -C "$REPOSITORY" link-flags)
  "${linker[@]}" -std=c++20 -I"$REPOSITORY/include" -o "$@" "$BUILD/libprobeline.a" "${libraries[@]}"
}

build_id_of() { readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'; }

# file_offset FILE ADDRESS: where a uprobe for this link address goes.
file_offset() {
  local type offset address size
  while read -r type offset address _ size _; do
    [[ $type == LOAD ]] || continue
    (($2 >= address && $2 < address + size)) || continue
    printf '0x%x\n' $(($2 - address + offset))
    return
  done < <(readelf -lW "$1")
  return 1
}

# symbol_offset FILE SYMBOL
symbol_offset() { file_offset "$1" "0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')"; }

# line_offset FILE SOURCE LINE: of the line's first statement row.
line_offset() {
  file_offset "$1" "$(readelf -W --debug-dump=decodedline "$1" |
    awk -v file="$2" -v line="$3" '$1 ~ "(^|/)" file "$" && $2 == line && $NF == "x" && !seen++ { print $3 }')"
}

# by_build_id FOLDER BUILD_ID: print the path of a debug file under this debug root, and make its folder.
by_build_id() {
  mkdir -p "$1/.build-id/${2:0:2}"
  echo "$1/.build-id/${2:0:2}/${2:2}.debug"
}

# place FILE PATH
place() { install -D "$1" "$2"; }

# set_bytes FILE OFFSET SIZE VALUE: overwrite a little-endian number.
set_bytes() {
  local index bytes=''
  for ((index = 0; index < $3; index++)); do printf -v bytes '%s\\x%02x' "$bytes" $((($4 >> 8 * index) & 255)); done
  printf '%b' "$bytes" | dd of="$1" bs=1 seek=$(($2)) conv=notrunc status=none
}

# section_offset FILE SECTION
section_offset() { objdump -h "$1" | awk -v name="$2" '$2 == name { print "0x" $6 }'; }

# drop_section_headers FILE: e_shoff, e_shnum and e_shstrndx of a 64-bit file become 0, as sstrip leaves them.
drop_section_headers() { set_bytes "$1" 40 8 0 && set_bytes "$1" 60 4 0; }

# start COMMAND...: run it until the suite ends, and wait for its first line, which goes into $started.
start() {
  local output
  exec {output}< <(exec "$@")
  on_exit "kill $! 2>/dev/null"
  # shellcheck disable=SC2034 # The suites read it.
  read -r -t 30 -u "$output" started
}

ran='' status=0 out='' err=''

# run COMMAND...: run a command that may fail, and set $status, $out and $err.
run() {
  ran=$* status=0
  "$@" >"$SCRATCH/.out" 2>"$SCRATCH/.err" || status=$?
  out=$(<"$SCRATCH/.out") err=$(<"$SCRATCH/.err")
}

# run_on_terminal [VARIABLE=VALUE...] COMMAND...: as `run`, with a terminal for its output.
run_on_terminal() { SHELL=$BASH run script -qec "env TERM=xterm ${*@Q}" /dev/null; }

pass() { echo "ok - $suite: $1"; }
skip() { echo "skip - $suite: $1: $2"; }

explain() {
  local text=${2:0:2000}
  printf '#   %-9s %s\n' "$1:" "${text//$'\n'/$'\n#             '}"
}

# fail NAME GOT EXPECTED
fail() {
  echo "not ok - $suite: $1"
  explain got "$2"
  explain expected "$3"
  explain after "$ran (status $status)"
  [[ -z $out || $2 == *"$out"* ]] || explain stdout "$out"
  [[ -z $err || $2 == *"$err"* ]] || explain stderr "$err"
}

# expect_equal NAME GOT EXPECTED
expect_equal() { if [[ $2 == "$3" ]]; then pass "$1"; else fail "$@"; fi; }

# expect_match NAME GOT REGEX
expect_match() { if [[ $2 =~ $3 ]]; then pass "$1"; else fail "$1" "$2" "a match for $3"; fi; }

# expect_contains NAME GOT TEXT...
expect_contains() {
  local text
  for text in "${@:3}"; do
    [[ -n $text && $2 == *"$text"* ]] || { fail "$1" "$2" "text with '$text'" && return; }
  done
  pass "$1"
}

# expect_lacks NAME GOT TEXT: GOT must not be empty either, or a crash would pass.
expect_lacks() { if [[ -n $2 && $2 != *"$3"* ]]; then pass "$1"; else fail "$1" "$2" "text without '$3'"; fi; }

# expect_status NAME STATUS
expect_status() { expect_equal "$1" "status $status" "status $2"; }

# expect_lines NAME GOT LINE...: there must be a line, or a reader that finds nothing would agree with a crash.
expect_lines() {
  local lines
  lines=$(printf '%s\n' "${@:3}")
  expect_equal "$1" "$2" "${lines:-at least one expected line}"
}

# expect_out NAME [LINE...]: the last command succeeded and printed exactly these lines.
expect_out() {
  if ((status)); then
    fail "$1" "status $status" "status 0"
  elif (($# == 1)); then
    expect_equal "$1" "$out" ""
  else
    expect_lines "$1" "$out" "${@:2}"
  fi
}

# expect_error NAME STATUS TEXT...: the last command ended with STATUS, printed no result, and said each TEXT.
expect_error() {
  if ((status != $2)) || [[ -n $out ]]; then
    fail "$1" "status $status" "status $2, and nothing on stdout"
  else
    expect_contains "$1" "$err" "${@:3}"
  fi
}
