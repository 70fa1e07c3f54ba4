#!/usr/bin/env bash
# --apply installs what -D --format=json wrote, on the same build only.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
probe --format=json -D 'above %di' -D count_boot -D read_file%return
echo "$out" >probes.json
strip -o stripped "$image"
target=(-k stripped)
SITES=$({ entries_of above && echo "${address[resume]}" && echo "${address[read_file]}"; } | sort)

# expect_applied NAME <FILE
expect_applied() {
  cat >given.json
  set_kprobes
  probe --apply given.json
  expect_equal "$1" "$status $(kprobes | cut -d' ' -f1,3 | xargs) $(addresses_in "$(kprobes)")" \
    "0 p:probe/above %di p:probe/above %di p:probe/count_boot r:probe/read_file__return $SITES"
}
expect_applied "on a kernel without symbols, leaving out skipped sites" <probes.json
expect_applied "with CRLF" < <(sed 's/$/\r/' probes.json)
expect_applied "with blank lines" < <(echo && sed G probes.json)
expect_applied "with a byte-order mark" < <(printf '\xef\xbb\xbf' && cat probes.json)
expect_applied "with no last newline" < <(head -c -1 probes.json)
expect_applied "indented and sorted by jq" < <(jq -S . probes.json)
expect_applied "as one array" < <(jq -s . probes.json)
expect_applied "with keys of a later release" < <(jq -c '.later = [1]' probes.json)
expect_applied "with each line twice" < <(sed p probes.json)

installed=$(kprobes)
probe --apply probes.json
expect_error "a second time, the names clash" 239 "already exists"
probe -n -f --apply probes.json
expect_equal "-n writes nothing" "$status $(kprobes)" "0 $installed"
probe -f --apply - <probes.json
expect_contains "-f numbers them, and - is stdin" "$(kprobes)" p:probe/above_1 p:probe/count_boot_1

# expect_refused NAME STATUS TEXT... <FILE: and nothing is installed.
expect_refused() {
  cat >given.json
  set_kprobes
  probe --apply given.json
  if [[ -n $(kprobes) ]]; then fail "$1" "$(kprobes)" "nothing installed"; else expect_error "$@"; fi
}
# last_with FILTER: the file, with its last object changed.
last_with() { head -n -1 probes.json && tail -n 1 probes.json | jq -c "$1"; }
LAST="line $(wc -l <probes.json)"
expect_refused "another format version" 161 "$LAST" "version 2" < <(last_with '.version = 2')
expect_refused "one object of another build" 234 abcdef "$(build_id_of "$image")" < <(last_with '.build_id = "abcdef"')
expect_refused "no build-id" 234 build-id < <(last_with 'del(.build_id)')
expect_refused "no definition" 234 "$LAST" < <(last_with 'del(.definition)')
expect_refused "a definition that is a number" 234 "$LAST" < <(last_with '.definition = 1')
expect_refused "a cut file" 234 "$LAST" "not JSON" < <(head -c -20 probes.json)
expect_refused "the text form of -D" 234 --format=json <<<"p:probe/read_file read_file+0"
expect_refused "an empty file" 254 "no definition" </dev/null
expect_refused "only skipped sites" 254 "no definition" < <(grep skipped probes.json)
expect_refused "a deletion" 234 "not one kprobe" < <(last_with '.definition = "-:other/tool x"')
expect_refused "two lines in a definition" 234 "not one kprobe" < <(last_with '.definition += "\np:evil/e resume"')
probe --apply missing.json
expect_error "no file" 254 missing.json

target=(-k "$(fixture vmlinux-gcc-x86_64-4)")
expect_refused "another kernel" 234 "$(build_id_of "$image")" "$(build_id_of "${target[1]}")" <probes.json

# Another boot puts the kernel elsewhere, so a bare address must not reach tracefs.
target=(-k "$image")
probe --format=json -D "${address[read_file]}"
probe --apply - <<<"$out"
expect_match "an address is applied as an offset" "$(kprobes)" " (read_file\+0|_text\+$((address[read_file] - address[_text])))\$"

cp "$(fixture server-pie)" app
SERVE=$(symbol_offset app serve)
"$PROBE" --format=json -x ./app -D serve >app.json
strip app
run "$PROBE" --apply app.json
expect_equal "a uprobe in a program that is stripped since" "$(uprobes)" "p:probe_app/serve $SCRATCH/app:$SERVE"
set_uprobes
cp "$(fixture server-O0)" app
run "$PROBE" --apply app.json
expect_error "but not in one that is rebuilt" 234 "$(build_id_of app)"
gcc -g -Wl,--build-id=none -o app "$TESTDATA/programs/server.c"
run "$PROBE" --format=json -x ./app -D serve
run "$PROBE" --apply - <<<"$out"
expect_match "nor in one that has no build-id to compare" "$status:$(uprobes):$err" '^[1-9][0-9]*::.*build-id'
