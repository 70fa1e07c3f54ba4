# shellcheck shell=bash disable=SC2154
# --cover on kernel functions, judged by gcov on the twin kernel, over the same generated system calls.
# It takes every 8th function. COVER_STEP=1 takes all, and PROBELINE_KEEP gets the table `verdicts`.
# COVER_PATCH names a diff that the source has already. Then the lines that --patch judges are compared.

# shellcheck source=tests/guest/lib/line_counts.sh
source "$library/line_counts.sh"

# The twin's counts do not hold for these functions.
left_out=(
  # The kernel runs no BPF program while it accesses a map, and --cover then gives no count at all.
  array_map_update_elem htab_map_delete_elem bpf_map_copy_value
  # They run in a helper of the marked call, under another name.
  call_usermodehelper_exec_async kernel_execve kernel_wait
  # It takes another path on the twin, which has no IPsec.
  icmpv6_route_lookup
  # gcov counts both arms of its last `if` for one call.
  do_mq_notify
)

# Clang counts the end of a block, which it may put under `} else if (...)`, and declarations that have nothing to run.
with_statements() {
  awk -v tree="$1" '$1 != file { close(path); path = tree "/" (file = $1); for (n = 1; (getline text[n] <path) > 0;) ++n }
    { line = text[$2]; sub(/[ \t]*\/[*\/].*/, "", line) }
    line !~ /^\t*}/ && (line !~ /^\t+[a-z_0-9]+ [^=(]*;$/ || line ~ /^\t+(return|goto) /)'
}

# Clang counts the first line of a statement again for each of its other lines that it comes back from. So where a line
# is continued, its count is only an upper bound, and each count from 1 to that is expected.
with_upper_bounds() {
  awk -v tree="$1" '$1 != file { close(path); path = tree "/" (file = $1); for (n = 1; (getline text[n] <path) > 0;) ++n }
    text[$2] ~ /(,|&&|[|][|]|= [{])$/ { for (count = 1; count < $3; ++count) $(NF + 1) = count } 1'
}

prepare() {
  local failures=$repository/testdata/failures tree file step=${COVER_STEP:-8}
  [[ -z ${COVER_PATCH-} ]] || step=1
  [[ $kernel_name == 6.12-amd64 ]] || { fail "the counts are for this kernel" "$kernel_name" 6.12-amd64 && exit 1; }
  tree=$(kernel_folder source)
  gcc -O1 -static -o failures "$failures"/*.c
  awk '{ print $1 >$2 }' "$failures/answers/cover-cases.txt"
  jq -c 'select(.function | IN($ARGS.positional[]) | not)' "$failures/answers/cover.jsonl" --args "${left_out[@]}" |
    awk -v step="$step" 'NR % step == 0' >chosen.jsonl
  jq -r '"--cover\n\(.function)@\(.file)"' chosen.jsonl >options
  [[ -z ${COVER_PATCH-} ]] || { cp "$COVER_PATCH" given.patch && printf '%s\n' --patch given.patch >options; }
  jq -r '.file as $file | .lines | to_entries[] | "\($file) \(.key) \(.value)"' chosen.jsonl |
    with_statements "$tree" | with_upper_bounds "$tree" >expected
  for file in $(jq -r .file chosen.jsonl); do install -D -m 644 "$tree/$file" "source/$file"; done
  allow_seconds 900
}

run() {
  local options
  mapfile -t options <options
  attempt probe --format=json -s source --max-probes 10000 --comm marked "${options[@]}" \
    -- sh -c './failures run --valid - <valid >results && ./failures run - <failing >>results'
  forget_attempt
  check_match "it runs, and nothing is lost" "$status $err" '^0 .* 0 lost'
  mv attempt.out counts.json
  send_home counts.json results
}

conclude() {
  counts_in counts.json >counts
  if [[ -f given.patch ]]; then
    awk 'NR == FNR { changed[$1, $2]; next } ($1, $2) in changed' counts expected >of_patch
    mv of_patch expected
  fi
  judge_counts counts expected >verdicts
  [[ -z ${PROBELINE_KEEP-} ]] || cp verdicts "$PROBELINE_KEEP/cover_twin-$kernel_name"
  # A patch has too few lines for a share of them to mean much.
  [[ -f given.patch ]] || note "$(wc -l <chosen.jsonl) functions"
  check_counts "$([[ -f given.patch ]] && echo 50 || echo 90)" 98 verdicts
}
