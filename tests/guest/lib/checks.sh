# shellcheck shell=bash
# Checks, for the host and the guest. Each prints one line: `ok - NAME`, `not ok - NAME` or `skip - NAME: reason`.

# attempt COMMAND...: run a command that may fail, and set $status, $out and $err.
attempt() {
  attempted=$* status=0
  "$@" >attempt.out 2>attempt.err || status=$?
  out=$(<attempt.out) err=$(<attempt.err)
}

# A failed check shows the last attempt, unless it is forgotten.
forget_attempt() { attempted=; }

note() { echo "# ${suite:?}: $*"; }
pass() { echo "ok - $suite: $1"; }
skip() { echo "skip - $suite: $1: $2"; }

explain() { printf '#   %-9s %s\n' "$1:" "${2//$'\n'/$'\n#             '}"; }

# fail NAME GOT EXPECTED
fail() {
  echo "not ok - $suite: $1"
  explain got "$2"
  explain expected "$3"
  [[ -n ${attempted:-} ]] || return 0
  explain after "${attempted:0:300} (status $status)"
  [[ -z $err || $err == "$2" ]] || explain stderr "${err:0:1500}"
  [[ -z $out || $out == "$2" ]] || explain stdout "${out:0:1500}"
}

# check_equal NAME GOT EXPECTED
check_equal() { if [[ $2 == "$3" ]]; then pass "$1"; else fail "$@"; fi; }

# check_match NAME GOT REGEX
check_match() { if [[ $2 =~ $3 ]]; then pass "$1"; else fail "$1" "$2" "a match for $3"; fi; }

# check_contains NAME GOT TEXT
check_contains() { if [[ -n $3 && $2 == *"$3"* ]]; then pass "$1"; else fail "$1" "$2" "text with '$3'"; fi; }

# check_at_least NAME GOT FLOOR
check_at_least() { if (($2 >= $3)); then pass "$1"; else fail "$1" "$2" "at least $3"; fi; }
