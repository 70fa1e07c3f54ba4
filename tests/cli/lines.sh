#!/usr/bin/env bash
# -L numbers the lines that --add accepts, and lazy patterns pick lines by their text.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

ROOT=$TESTDATA/kernel
READ=$ROOT/fs/read.c
START=${line[read_file]}

# lines_with_sites FIRST LAST BASE: of read.c, counted from BASE.
lines_with_sites() {
  awk -v first="$1" -v last="$2" -v base="$3" '$(NF - 1) == "read.c" && $NF >= first && $NF <= last { print $NF - base }' \
    rows instances | sort -nu | xargs
}
source_shown() { tail -n +2 <<<"$out" | cut -c10-; }

for toolchain in clang-arm64-5 gcc-x86_64-5; do
  use_kernel "$(fixture vmlinux-$toolchain)"
  probe -s "$ROOT" -L read_file
  expect_equal "$toolchain: a function's lines" "$(numbered)" "$(lines_with_sites "$START" $((line[below] - 1)) "$START")"
  probe -s "$ROOT" --format=perf -L fs/read.c
  offered=$(numbered)
  # Clang gives an inlined function's declaration no row. It stands for the entries.
  read -ra wanted <<<"$(lines_with_sites 1 "$(wc -l <"$READ")" 0) ${line[above]} ${line[below]}"
  expect_equal "$toolchain: a file's lines" "$offered" "$(printf '%s\n' "${wanted[@]}" | sort -nu | xargs)"
  probe -s "$ROOT" -L fs/read.c
  expect_equal "$toolchain: those with the statement map are those that -D takes" "$(numbered)" \
    "$(for n in $(seq "$(wc -l <"$READ")"); do ! "$PROBE" -q -k "$image" -s "$ROOT" -D "read.c:$n" >/dev/null || echo "$n"; done | xargs)"
done

probe -s "$ROOT" -L read_file:1-3
expect_out "perf's layout" "<read_file@$READ:1>" \
  "      1  $(sed -n "$((START + 1))p" "$READ")" "         $(sed -n "$((START + 2))p" "$READ")" "      3  $(sed -n "$((START + 3))p" "$READ")"
shown=$out
for range in read_file:1+3 read_file@read.c:1-3; do
  probe -s "$ROOT" -L $range
  expect_out "the range $range" "$shown"
done
probe -s "$ROOT" -L "read.c:$START+4"
expect_equal "a file's range" "$(head -n 1 <<<"$out") $(numbered)" "<$READ:$START> $(lines_with_sites "$START" $((START + 3)) 0)"
expect_equal "has the source verbatim" "$(source_shown)" "$(sed -n "$START,+3p" "$READ")"
probe -s "$ROOT" --format=perf -L above
expect_equal "an inlined function" "$(numbered)" "$(lines_with_sites "${line[above]}" $((START - 1)) "${line[above]}")"
probe -s "$ROOT" -L may_create
expect_contains "both functions of one name" "$out" "<may_create@$ROOT/fs/namei.c:0>" "<may_create@$ROOT/security/hooks.c:0>"
probe -s "$ROOT" --format=json -L read_file:1-2
expect_json JSON '[.line, .number, .probeable]' "[$((START + 1)),1,true]" "[$((START + 2)),2,false]"

probe -L read_file
expect_equal "without source, the numbers" "$status $(numbered)" "0 $(lines_with_sites "$START" $((line[below] - 1)) "$START")"
expect_contains "and the path that was tried" "$err" /build/kernel/fs/read.c -s
mkdir -p flat crlf/fs
cp "$READ" flat
probe -s flat -L read_file:1+1
expect_contains "-s drops leading folders" "$out" "emit(position)"
sed 's/$/\r/' "$READ" >crlf/fs/read.c
probe -s crlf -L read_file:1+1
expect_equal "source with CRLF" "$(source_shown)" "$(sed -n "$((START + 1))p" "$READ")"
mkdir shifted
tail -n +7 "$READ" >shifted/read.c
probe -s shifted -L read_file
expect_match "source of another version draws a warning" "$status $err" '^0 .*(another version|does not match)'
# expect_no_text NAME SED_SCRIPT: read_file, edited so, is listed by its numbers alone.
expect_no_text() {
  mkdir -p edited && sed "$2" "$READ" >edited/read.c
  probe -s edited -L read_file
  expect_equal "$1: the numbers stay" "$status $(numbered)" "0 $(lines_with_sites "$START" $((line[below] - 1)) "$START")"
  expect_equal "$1: no text, and one sentence" "$(sed -n /emit/p <<<"$out")$(grep -c 'another version' <<<"$err")" 1
}
expect_no_text "two lines added inside a function" "${line[read_above]}i\\  /* One,\\n     two. */"
expect_no_text "a line deleted" "${line[read_comment]}d"
expect_no_text "two calls swapped" "${line[read_above]}s/above/emit/; ${line[read_first]}s/emit/above/"
sed "${line[write_cold]}i\\// Added." "$READ" >edited/read.c
probe -s edited -L read_file
expect_match "an edit to another function does not count" "$err:$out" '^:.*emit\(position\)'
use_kernel "$(fixture vmlinux-clang-arm64-5)"
expect_no_text "one digit changed, where DWARF has an MD5" 's/count \* 3/count * 4/'
probe -s crlf -L read_file:1+1
expect_contains "line ends do not change the MD5" "$out" "emit(position)"
use_kernel "$(fixture vmlinux-gcc-x86_64-5)"

probe -s "$ROOT" -L start_kernel
expect_match "init code has no number, and a reason" "$(numbered):$err" '^:.*init'
probe -s "$ROOT" -L handle_trap
expect_match "so has the blacklist" "$(numbered):$err" '^:.*blacklist'
probe -s "$ROOT" -L red_file
expect_match "a misspelt function" "$status:$out:$err" '^2[0-9][0-9]::.*read_file.*Error: Failed to show lines\.'
probe -s "$ROOT" -L read.c:900-910
expect_error "a range past the end" 254 "Specified source line is not found."

expect_sites "a pattern in a function" 'read_file;*count-position*' "$(line_sites read.c "${line[read_last]}")" -s "$ROOT"
expect_sites "is kept to that function" 'above;*emit*' \
  "$(line_sites read.c "${line[above_first]}" && line_sites read.c "${line[above_second]}")" -s "$ROOT"
expect_sites "a pattern in a file" 'read.c;*count\*9*' "$(line_sites read.c "${line[below_second]}")" -s "$ROOT"
expect_sites "each file has its own matching lines" 'may_create;*emit(*' \
  "$(line_sites namei.c "${line[may_create_first]}" && line_sites hooks.c "${line[other_may_create_first]}")" -s "$ROOT"
expect_sites "a pattern in source with CRLF" 'read_file;returncount;' "$(line_sites read.c $((line[read_last] + 1)))" -s crlf
probe -s "$ROOT" -D 'read_file;emit'
expect_error "a pattern matches whole lines" 237 'read_file;emit'
probe -D 'read_file;*emit*'
expect_error "a pattern needs the source" 254 /build/kernel/fs/read.c -s

# on_terminal VARIABLE=VALUE...: -L with a terminal for stdout.
on_terminal() { run_on_terminal "$@" "$PROBE" -k "$image" -s "$ROOT" -L read_file:1-2; }
unset NO_COLOR PERF_PAGER
on_terminal PAGER="sed s/^/paged:/"
expect_contains "a terminal gets the pager, and colour" "$out" "paged:<read_file" $'\e[34m'
on_terminal PAGER= NO_COLOR=1
expect_match "unless they are turned off" "$out" $'^<read_file[^\e]*$'
