#!/usr/bin/env bash
# scripts/demo runs to its end, and lists the line that it added.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

run env PROBELINE_BUILD="$BUILD" "$REPOSITORY/scripts/demo"
expect_status "it succeeds" 0
expect_contains "it adds, lists and deletes" "$out" "Added new event:" "(on read_file:+7@fs/read.c)" "Removed event:"
