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

# why_mix NAME ARGUMENT...: fills a folder with what probe and the program say.
why_mix() {
  mkdir "$1"
  (cd "$1" && probe --why "${@:2}" -- ../mix "$seed" 10000 ../calls_32 >out 2>err) || fail "$1 runs" "$(<"$1/err")" 'status 0'
  kill "$(<"$1/mix.pending")"
}

run() {
  why_mix listed
  why_mix reads read --format=json
  send_home listed reads
}

# compare NAME FOLDER: it has the sorted files `ours` and `theirs`, with a line for each failure.
compare() {
  local total missing lost missed
  total=$(wc -l <"$2/theirs") missing=$(comm -13 "$2/ours" "$2/theirs" | wc -l)
  lost=$(sed -n 's/.* matching calls\?, \([0-9]*\) lost.*/\1/p' "$2/err")
  missed=$(sed -n 's/.* \([0-9]*\) missed by the kernel.*/\1/p' "$2/err")
  note "$1: $total failures in the log, $missing of them missing; $lost lost, ${missed:-?} missed by the kernel"
  check_at_least "$1: the mix has failures" "$total" 1000
  check_equal "$1: none is made up" "$(comm -23 "$2/ours" "$2/theirs" | head -n 5)" ''
  check_at_least "$1: those that are missing are counted as lost" $((lost + missed)) "$missing"
  check_at_least "$1: at most 1% are lost" $((total / 100)) $((lost > missing ? lost : missing))
}

conclude() {
  awk '$2 ~ /^(read|mkdirat|nanosleep|epoll_pwait)$/ && $3 == "=" { while ($1-- > 0) print $2, substr($4, 2) }' listed/out |
    sort >listed/ours
  cut -d' ' -f2- listed/mix.log | sort >listed/theirs
  compare "the list of failures" listed
  check_match "the read that never returns is pending" "$(<listed/out)" "mix/$(<listed/mix.pending) +read\(.*pending after"

  jq -r 'select(.pending | not) | "\(.tid) read \(.returned_text[1:])"' reads/out | sort >reads/ours
  grep ' read ' reads/mix.log | sort >reads/theirs
  check_equal "the log has each kind of failure" "$(cut -d' ' -f3 reads/theirs | sort -u | xargs)" 'EAGAIN EBADF EINTR EISDIR EPERM'
  compare "each read, by its thread" reads
  check_equal "no other read is pending" "$(jq 'select(.pending) | .tid' reads/out)" "$(<reads/mix.pending)"
  check_equal "only the denied reads are said to be" \
    "$(jq -r 'select(any(.caveats[]; startswith("A seccomp"))) | .returned_text' reads/out | sort -u)" -EPERM
  note "$(jq -s 'map(select(.chain[-1].path != [])) | length' reads/out) of the reads have lines"
}
