#!/usr/bin/env bash
# --add: what is written, how events are named, and what is printed where.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
server=$(fixture server-pie)
READ=$(from_text "${address[read_file]}")
OTHER="p:other/tool _text+64"

set_kprobes "$OTHER"
probe --add 'read_file first=%di'
expect_equal "a probe is appended, counted from _text" "$(kprobes)" "$OTHER"$'\n'"p:probe/read_file $READ first=%di"
expect_out "stdout stays empty"
expect_equal "stderr has perf's text" "$(cat .err && echo .)" "Added new event:
  probe:read_file      (on read_file with first=%di)

You can now use it in all perf tools, such as:

	perf record -e probe:read_file -aR sleep 1

."

set_kprobes
probe above
expect_equal "the sites of a spec share an event" "$(kprobes)" \
  "$(for one in $(entries_of above); do echo "p:probe/above $(from_text "$one")"; done)"
expect_contains "and the heading is plural" "$err" "Added new events:"

# expect_names NAME EVENTS ARGUMENT...: on a kernel with no probe, the command makes these events.
expect_names() {
  set_kprobes
  probe "${@:3}"
  expect_equal "$1" "$(kprobes | cut -d' ' -f1 | xargs)" "$2"
}
by_file=read.c:${line[read_above]}
long=$(awk '/seventy/ { print $2 }' symbols)
expect_names "a line" p:probe/read_file_L3 read_file:3
expect_names "a file's line is named after its function" p:probe/read_file_L3 "$by_file"
expect_names "but not in perf mode" p:probe/read_file --format=perf "$by_file"
expect_names "a return probe" r:probe/read_file__return read_file%return
expect_names "a given name" p:probe/mine mine=read_file
expect_names "a given group" p:ours/mine ours:mine=read_file
expect_names "a given name gets __return too" r:probe/mine__return mine=read_file%return
expect_names "a glob names each function" "p:probe/read_file p:probe/write_file" '*_file'
expect_names "a clone's suffix is cut" p:probe/depth_of depth_of.isra.0
expect_names "a long name is shortened" "p:probe/${long:0:63}" "$long"
expect_names "and keeps its suffix" "r:probe/${long:0:55}__return" "$long%return"
expect_names "-a accumulates, and words follow" "p:probe/read_file p:probe/create p:probe/resume" -a read_file -a create resume
expect_names "an address" "p:probe/abs_${address[read_file]#0x}" "${address[read_file]}"
expect_equal "is written from _text, since tracefs hides addresses" "$(kprobes | cut -d' ' -f2)" "$READ"

set_kprobes
probe read_file %di %si
expect_equal "words are one definition" "$(kprobes)" "p:probe/read_file $READ %di %si"

set_kprobes "p:other/read_file _text+64"
probe read_file
expect_error "a name that any group has is refused" 239 'Error: event "read_file" already exists.' -f
probe -f read_file
probe --force read_file
expect_equal "-f numbers it" "$(kprobes | cut -d' ' -f1 | xargs)" "p:other/read_file p:probe/read_file_1 p:probe/read_file_2"
set_kprobes "r:probe/read_file__return _text+64"
probe -f read_file%return
expect_match "a numbered return probe keeps __return" "$(kprobes | tail -n 1)" '^r:probe/read_file(_1__return|__return_1) '

set_kprobes "$OTHER"
probe -n read_file
expect_contains "-n reports" "$status $err" "0 Added new event:"
probe -a read_file -a missing -a create:+99
expect_error "each spec that fails is named" 237 "'missing'" "'create:+99'" "  Error: Failed to add events."
probe -a create -a create
expect_status "two specs cannot have one name" 239
probe -q missing
expect_equal "-q silences errors" "$status:$out$err" 237:
probe -v missing
expect_contains "-v adds the code" "$err" "Error: Failed to add events. Reason: No such device (Code: -19)"
expect_equal "none of these wrote" "$(kprobes)" "$OTHER"
probe -q read_file
expect_equal "-q adds in silence" "$status:$out$err:$(kprobes | wc -l)" 0::2

# A link to nowhere reads as empty, and refuses the write.
set_kprobes "$OTHER"
ln -sf /no/such/folder "$TRACEFS_PATH/uprobe_events"
probe -a above -x "$server" -a serve
expect_error "a write that fails" 254 "Nothing was installed."
run "$PROBE" -l
expect_out "takes back this command's events only" "  other:tool           (on _text+64)"
rm "$TRACEFS_PATH/uprobe_events"

set_kprobes
probe -a read_file -x "$server" -a serve
expect_equal "one command mixes targets" "$(kprobes) $(uprobes)" \
  "p:probe/read_file $READ p:probe_server/serve $server:$(symbol_offset "$server" serve)"

set_kprobes
probe --format=json -a read_file
expect_json "JSON reports what was written" .definition "p:probe/read_file $READ"
expect_equal "and it was" "$(kprobes)" "p:probe/read_file $READ"

set_kprobes
run "$PERF_PROBE" -k "$image" may_create:+1
expect_lacks "perf-probe adds no note" "$err" Note
expect_contains "and spells lines as perf does" "$err" "  probe:may_create_L1  (on may_create:1)"

set_kprobes
for _ in 1 2 3 4; do "$PROBE" -k "$image" -qf read_file & done
wait
expect_equal "four commands at once take four names" "$(kprobes | sort -u | wc -l)" 4

mkdir elsewhere
probe --tracefs elsewhere above
expect_equal "--tracefs wins; without a README each site is an event" "$(cut -d' ' -f1 elsewhere/kprobe_events | xargs)" \
  "p:probe/above p:probe/above_1"
probe --tracefs nowhere read_file
expect_error "a folder that does not exist" 254 nowhere
