# shellcheck shell=bash disable=SC2154
# The fixtures of testdata/why: calls that fail for known reasons, and the judging of what --why says of them.

# On the host.

# An arm64 guest has none, so its suites leave the judging to `conclude`.
bring_jq() { [[ $kernel_name != *-amd64 ]] || bring "$(command -v jq)"; }

# list_expectations CASES_FILE SOURCE_FOLDER: print the table that `judge` takes.
list_expectations() {
  cp "$repository/testdata/why/verdicts.jq" .
  bring_jq
  awk -v root="$2" -f "$repository/testdata/why/expectations.awk" "$1"
}

# choose_cases: of the rows on stdin, print those of the functions that the regular expression WHY_ONLY matches. With
# WHY_SAMPLE, only so many functions are kept, and WHY_SEED picks them.
choose_cases() {
  awk -v only="^(${WHY_ONLY:-.*})\$" '$2 ~ only' >matching
  cut -f2 matching | uniq | while read -r name; do echo "$(sha1sum <<<"${WHY_SEED:-1} $name") $name"; done |
    sort | awk -v count="${WHY_SAMPLE:-0}" '!count || NR <= count { print $NF }' >chosen
  awk 'NR == FNR { is_chosen[$1]; next } $2 in is_chosen' chosen matching
}

# Makes the program failing_calls, the table `expectations`, and a folder `source` with just the files that it names.
build_failing_calls() {
  local cases=$repository/testdata/why/failing_calls.c tree file
  tree=$(kernel_folder source)
  gcc -O1 -rdynamic -o failing_calls "$cases"
  list_expectations "$cases" "$tree" >expectations
  cut -f3 expectations | sort -u | while read -r file; do install -D -m 644 "$tree/$file" "source/$file"; done
}

# Makes a folder `source` with the C files and headers of the kernel's core.
bring_core_source() {
  mkdir -p source
  (cd "$(kernel_folder source)" && cp --parents -t "$OLDPWD/source" {fs,fs/{ext4,proc,notify/inotify,jbd2},ipc,lib,mm,security,kernel,kernel/{futex,sched,time},net,net/{core,ipv4,netlink,unix}}/*.c include/{linux,net}/*.h)
}

# bring_source_tree FOLDER: the guest gets it straight from the cache, which spares a copy.
bring_source_tree() {
  local folder
  for folder in arch/{x86,arm64/{include,kernel,mm}} block drivers fs include io_uring ipc kernel lib mm net security; do
    if [[ -d $1/$folder ]]; then bring "$1/$folder"; else note "the source lacks $folder"; fi
  done
}

build_calls() {
  cp "$repository/testdata/why/"{calls.c,helpers.h} .
  gcc -g -O2 -pthread -o calls calls.c
  bring_jq
}

# In the guest.

# marked COMMENT [FILE]: the number of the line of calls.c, or of that file, that ends in this comment.
marked() { grep -n "// $1\$" "${2:-calls.c}" | cut -d: -f1; }

# explain_into FILE PROBE_ARGUMENT...: add the calls that probe reports to FILE.
explain_into() {
  attempt probe --format=json "${@:2}"
  ((status == 0)) || fail "probe ${*:2} runs" "status $status" "status 0"
  echo "$out" >>"$1"
  forget_attempt
}

# judge CALLS_FILE [FUNCTION_REGEX [DEEPER_CALLS_FILE]]: write CALLS_FILE.verdicts, for the cases of those functions.
judge() {
  jq -rs --slurpfile deeper "${3:-/dev/null}" --arg expectations "$(awk -v only="^(${2:-.*})\$" '$2 ~ only' expectations)" \
    -f verdicts.jq "$1" >"$1.verdicts"
}

# count_verdicts CALLS_FILE REGEX
count_verdicts() { cut -f1 "$1.verdicts" | grep -cxE "$2" || true; }

# check_verdicts NAME CALLS_FILE PERCENT [VERDICTS]: at least this share is right with no other candidate, or has one of
# VERDICTS. None is wrong.
check_verdicts() {
  local verdict case said tally='' total floor=$3
  # A sample's share scatters. No answer in it may be wrong all the same.
  [[ -z ${WHY_SAMPLE-} ]] || floor=$((floor * 2 / 3))
  total=$(count_verdicts "$2" '.*')
  for verdict in right candidates vague unknown missing wrong; do tally+=", $(count_verdicts "$2" $verdict) $verdict"; done
  note "$1: $total cases$tally"
  while IFS=$'\t' read -r verdict case said; do
    [[ $verdict == right ]] || note "  $verdict: $case: $said"
  done <"$2.verdicts"
  check_equal "$1: every call is reported, and no answer is wrong" "$(grep -E '^(wrong|missing)' "$2.verdicts" | cut -f1,2)" ""
  check_at_least "$1: $floor% are ${4:-right}" $((100 * $(count_verdicts "$2" "${4:-right}") / total)) "$floor"
}

# query FILTER: jq's compact answer about the list of objects that the last `attempt` printed.
query() { jq -cs "$1" <<<"$out"; }
