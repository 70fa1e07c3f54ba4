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
export PROBELINE_KERNELS=${PROBELINE_KERNELS:-${XDG_CACHE_HOME:-$HOME/.cache}/probeline-kernels}
export HOME=$SCRATCH/home XDG_CACHE_HOME=$SCRATCH/cache TRACEFS_PATH=$SCRATCH/tracefs LC_ALL=C
unset DEBUGFS_PATH DEBUGINFOD_URLS PERF_BUILDID_DIR
mkdir "$HOME" "$XDG_CACHE_HOME" "$TRACEFS_PATH"
cp "$TESTDATA/tracefs/README" "$TRACEFS_PATH"
cd "$SCRATCH"

# set_kprobes [LINE...]: make these the installed events; no line, no event.
set_kprobes() { { (($# == 0)) || printf '%s\n' "$@"; } >"$TRACEFS_PATH/kprobe_events"; }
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

ran='' status=0 out='' err=''

# run COMMAND...: run a command that may fail, and set $status, $out and $err.
run() {
  ran=$* status=0
  "$@" >"$SCRATCH/.out" 2>"$SCRATCH/.err" || status=$?
  out=$(<"$SCRATCH/.out") err=$(<"$SCRATCH/.err")
}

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

# expect_out NAME [LINE...]: the last command succeeded and printed exactly these lines.
expect_out() {
  local IFS=$'\n'
  if ((status)); then fail "$1" "status $status" "${*:2}"; else expect_equal "$1" "$out" "${*:2}"; fi
}

# expect_error NAME STATUS TEXT...: the last command ended with STATUS, printed no result, and said each TEXT.
expect_error() {
  if ((status != $2)) || [[ -n $out ]]; then
    fail "$1" "status $status" "status $2, and nothing on stdout"
  else
    expect_contains "$1" "$err" "${@:3}"
  fi
}
