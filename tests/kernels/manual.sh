#!/usr/bin/env bash
# The examples of the README and the reference pages work as they are printed, on Debian's 6.12 kernel. Those that need
# a running kernel are the guest's to check.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

vmlinux=$("$REPOSITORY/scripts/kernels" 6.12-amd64)/vmlinux
sources=$("$REPOSITORY/scripts/kernels" 6.12-source)
probe() { "$PROBE" -k "$vmlinux" -s "$sources" "$@"; }

for page in README.md Documentation/{specs,probes,variables,formats}.md; do
  set_kprobes
  grep -E '^    probe ' "$REPOSITORY/$page" | grep -vE -- '--(trace|why|time|stacks|cover|steps)' >examples
  while read -r example; do
    run eval "$example" </dev/null
    expect_status "$page: ${example%% #*}" 0
  done <examples
done
