#!/usr/bin/env bash
# The share of a kernel's `return -E...` and `goto` lines that --trace takes, of those in functions that take probes.
# The lines are found by their text, in every Nth C file of the core; TRACEABLE_STEP sets N.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

# Prints `yes` or `no`, FILE:LINE and the text. A function counts if any of its lines can be probed, and a line unless
# it is under an `#if`, where it may not have been compiled at all.
jumps_of() {
  probe --format=json -s "$sources" -L "$1"
  ((status == 0 || status > 192)) || echo "no $1 died with status $status"
  jq -r '[.line, .traceable, .probeable, .source] | @tsv' <<<"$out" | awk -F'\t' -v file="$1" '
    $4 ~ /^\{/ { in_function = 1; found = ""; takes_probes = depth = 0 }
    $4 ~ /^# *if/ { ++depth }
    $4 ~ /^# *endif/ { --depth }
    in_function && $3 == "true" { takes_probes = 1 }
    in_function && depth <= 0 && $4 ~ /^(\\t)+(return -E[A-Z0-9]+|goto [a-z_0-9]+);/ {
      found = found ($2 == "true" ? "yes " : "no ") file ":" $1 " " $4 "\n" }
    $4 ~ /^\}/ { if (in_function && takes_probes) printf "%s", found; in_function = 0 }'
}

for kernel in 6.12-amd64 7.3-amd64; do
  use_debian $kernel
  (cd "$sources" && printf '%s\n' {fs,kernel,mm,ipc,block,security,net/{core,ipv4,unix}}/*.c) |
    awk -v step="${TRACEABLE_STEP:-16}" 'NR % step == 0 || $0 == "fs/open.c"' >files
  while read -r file; do jumps_of "$file"; done <files >jumps
  all=$(wc -l <jumps) traceable=$(grep -c ^yes jumps)
  echo "# $kernel: $traceable of $all lines are traceable"
  expect_equal "$kernel: -L survives every file" "$(sed -n /died/p jumps)" ""
  [[ -z ${TRACEABLE_VERBOSE-} ]] || grep ^no jumps
  expect_equal "$kernel: 90% of at least 500 jumps are traceable" "$((all >= 500 && traceable * 100 >= all * 90))" 1
done
