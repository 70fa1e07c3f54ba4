# shellcheck shell=bash disable=SC2154
# --why gives the same failures as a program's own log, for a seeded mix of 10,000 calls. MIX_SEED picks another mix.

# shellcheck source=tests/guest/lib/accounting.sh
source "$library/accounting.sh"

prepare() {
  local seed=${MIX_SEED:-1}
  build_accounting
  remember seed
  use_two_cpus
  allow_seconds 400
}

# why_mix ARGUMENT...: sets $left, the process that is still in a read.
why_mix() {
  attempt probe --why "$@" -- ./mix "$seed" 10000 ./calls_32
  left=$(<mix.pending)
  kill "$left"
}

# compare NAME OURS THEIRS: two sorted files with a line for each failure.
compare() {
  local total extra missing lost
  total=$(wc -l <"$3") extra=$(comm -23 "$2" "$3" | wc -l) missing=$(comm -13 "$2" "$3" | wc -l)
  lost=$(sed -n 's/.* matching calls\?, \([0-9]*\) lost, \([0-9]*\).*/\1 + 0\2/p' <<<"$err" | sed 's/+ 0\([0-9]\)/+ \1/')
  note "$1: $total failures in the log; $extra extra, $missing missing; lost + missed: $lost"
  out=${out:0:300}
  check_at_least "$1: the mix has failures" "$total" 1000
  check_equal "$1: none is made up" "$(comm -23 "$2" "$3" | head -n 5)" ''
  check_at_least "$1: those that are missing are counted as lost" $((lost)) "$missing"
  check_at_least "$1: at most 1% are lost" $((total / 100)) $((${lost%+*}))
}

test_all_calls() {
  local names='read|mkdirat|nanosleep|epoll_pwait'
  why_mix
  awk -v names="^($names)\$" '$2 ~ names && $3 == "=" && NF == 4 { for (i = 0; i < $1; ++i) print $2, substr($4, 2) }' <<<"$out" | sort >ours
  cut -d' ' -f2- mix.log | sort >theirs
  check_match "the read that never returns is pending" "$out" "mix/$left +read\(.*pending after"
  compare "the list of failures" ours theirs
}

test_one_call() {
  why_mix read --format=json
  # Each object starts with its own keys, and has those of its chain after the task's.
  grep -v '"pending":true' <<<"$out" | sed 's/"chain":.*//; s/.*"returned_text":"-\([A-Z]*\)".*"tid":\([0-9]*\).*/\2 read \1/' | sort >ours
  grep ' read ' mix.log | sort >theirs
  check_equal "the log has each kind of failure" "$(cut -d' ' -f3 theirs | sort -u | xargs)" 'EAGAIN EBADF EINTR EISDIR EPERM'
  check_equal "only the read that never returns is pending" \
    "$(grep '"pending":true' <<<"$out" | sed 's/.*"tid":\([0-9]*\).*/\1/')" "$left"
  note "$(grep -c '"path":\[{' <<<"$out") of them have lines"
  compare "each read, by its thread" ours theirs
}

run() { for test in all_calls one_call; do "test_$test"; done; }
