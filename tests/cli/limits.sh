#!/usr/bin/env bash
# Input at a limit of Documentation/reliability.md is taken, and input past it is refused in words.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

kernel=$(fixture vmlinux-gcc-x86_64-5)
probe() { run "$PROBE" -k "$kernel" "$@"; }
# repeat COUNT TEXT
repeat() { awk -v count="$1" -v text="$2" 'BEGIN { while (count--) printf "%s", text }'; }

probe -F "$(repeat 64 '(')read_file$(repeat 64 ')')"
expect_out "a filter 64 deep" read_file
probe -F "$(repeat 65 '(')read_file$(repeat 65 ')')"
expect_error "a filter 65 deep" 129 "nested more than 64"

probe -D "read_file $(repeat 128 '%di ')"
expect_equal "128 arguments" "$status $(wc -w <<<"$out")" "0 130"
probe -D "read_file $(repeat 129 '%di ')"
expect_error "129 arguments" 129 "Too many probe arguments"
probe -D "read_file $(repeat 1020 '*')count"
expect_error "an argument of 1,025 characters" 129 "over 1024 characters"

probe --resolve < <(head -c 17M /dev/zero | tr '\0' a || true)
expect_error "a line of 17 MiB" 249 "over 16 MiB"

probe --apply <(echo "{\"version\":$(repeat 300000 '[')$(repeat 300000 ']')}")
expect_error "JSON that is nested deeper than the stack" 234 "line 1"
