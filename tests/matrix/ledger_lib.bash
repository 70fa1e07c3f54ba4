# shellcheck shell=bash
# One set of questions for every build of testdata/debug/ledger.c. The answers come from the source's marked lines.
# shellcheck source=tests/cli/debug_lib.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cli/debug_lib.bash"

cp "$SOURCES"/{ledger.[ch],main.c,unused.c} .

# compile COMPILER [FLAG...]: make ledger.o and main.o.
compile() { "$1" -g "${@:2}" -c ledger.c main.c; }

# frame FUNCTION FILE MARK
frame() { echo "$1@$2:${marked_line[$3]}"; }

NOTE_BODY=$((marked_line[note_body] - marked_line[note]))
SPECS=(deposit "deposit:$DEPOSIT_BODY" "main.c:${marked_line[record_body]}" "note:$NOTE_BODY" tally)
EXPECTED_FRAMES=$(
  sort <<FRAMES
${SPECS[0]} $(frame deposit ledger.c deposit)
${SPECS[1]} $(frame deposit ledger.c deposit_body)
${SPECS[2]} $(frame record main.c record_body)
${SPECS[3]} $(frame note ledger.h note_body) $(frame deposit ledger.c deposit_note)
${SPECS[3]} $(frame note ledger.h note_body) $(frame main main.c main_note)
${SPECS[4]} $(frame tally ledger.c ledger_tally)
${SPECS[4]} $(frame tally main.c main_tally)
FRAMES
)
EXPECTED_POINTS=$(printf '%s\n' deposit@ledger.c "deposit:+$DEPOSIT_BODY@ledger.c" \
  "record:+$((marked_line[record_body] - marked_line[record]))@main.c" "note:+$NOTE_BODY@ledger.h" tally@{ledger,main}.c | sort)

# expect_points NAME PROGRAM [ORIGINAL [OPTION...]]: specs to sites, sites back to points, and variables.
# ORIGINAL is the program before it was packaged, for nm and readelf.
expect_points() {
  local original=${3:-$2} probe=("$PROBE" "${@:4}") sites frames offsets
  run "${probe[@]}" -x "$2" "${SPECS[@]/#/--definition=}" --format=json
  sites=$(jq -r '[.spec, .definition, (.frames | map("\(.function)@\(.file):\(.line)") | join(" "))] | @tsv' <<<"$out")
  frames=$(cut -f1,3 --output-delimiter=' ' <<<"$sites" | sort -u)
  offsets=$(awk -F'[\t:]' '$1 == "deposit" { print $(NF - 2) }' <<<"$sites" | sed -n 1,2p | xargs)
  expect_equal "$1: sites" "$frames"$'\n'"$offsets" "$EXPECTED_FRAMES
$(symbol_offset "$original" deposit) $(line_offset "$original" ledger.c "${marked_line[deposit_body]}")"

  set_uprobes "$(cut -f2 <<<"$sites")"
  run "${probe[@]}" -l
  expect_equal "$1: points" "$(awk '{ print $3 }' <<<"$out" | sort -u)" "$EXPECTED_POINTS"
  set_uprobes

  # The second parameter's register, or a stack slot without optimization.
  run "${probe[@]}" -x "$2" -D 'deposit amount account->balance'
  expect_match "$1: variables" "$out" \
    ' amount=(%si|%x1|-[0-9]+\(%bp\)|\+[0-9]+\(%sp\)):s64 balance=\+8\((%di|%x0|[-+][0-9]+\(%[bs]p\))\):s64$'
}
