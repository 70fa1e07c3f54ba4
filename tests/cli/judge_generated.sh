#!/usr/bin/env bash
# The judge of the generated failures, testdata/failures/verdicts.jq, on made-up answers. Lines 12 and 13 of `inner` make
# the error, under the conditions on line 5 and on lines 10 and 11. Lines 7 and 30 did not run.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

jq -nc '{case: "seed/bad", system_call: "call", errno: -2, function: "inner", file: "fs/file.c",
  made_at: {line: 12, last_line: 13}, decided: {line: 10, last_line: 11},
  because: [{line: 5, last_line: 5}, {line: 10, last_line: 11}], ran: [3, 5, 8, 10, 12]}' >expected

# shellcheck disable=SC2016
builders='
  def line($line): {function: "inner", file: "linux/fs/file.c", $line};
  def lines($lines): $lines | map(line(.));
  def old($cause; $line): {returned: -2, $cause, path: lines([5, $line]), candidates: []};
  def proved: old("branch"; 10) + {certain: true, made_at: line(12), because: lines([5, 10])};
  def unsure: proved + {certain: false, made_at: null, because: []};
  def outer: unsure + {cause: "callee", path: [line(50) | .function = "outer"]};
  def answer(links): {comm: "marked", returned: -2, returned_text: "-ENOENT", chain: [links]};'

source=yes
# expect_verdict VERDICT NAME ANSWERS
expect_verdict() {
  jq -nr "$builders $3 | \"seed/bad\t\" + tojson" >answers
  run jq -nrR --slurpfile expected expected --arg source "$source" -f "$TESTDATA/failures/verdicts.jq" answers
  expect_equal "$1: $2" "$(cut -f2 <<<"$out")" "$1"
}

expect_verdict right "all three parts" 'answer(outer, proved)'
expect_verdict right "their last lines" 'answer(proved | .made_at.line = 13 | .path[-1].line = 11 | .because[1].line = 11)'
expect_verdict right "an error in a pointer" 'answer(outer, (proved | .returned = "ERR_PTR(-ENOENT)"))'
expect_verdict right "one in an unsigned number" 'answer(outer, proved + {returned: 4294967294, returned_text: "-ENOENT"})'
expect_verdict right "above the error that it was made from" 'answer(proved, (proved | .returned = -22 | .made_at.line = 70))'
expect_verdict right "a further condition that ran" 'answer(proved | .because += lines([8]))'
expect_verdict right "one that ran in part" 'answer(proved | .because += [line(7) | .last_line = 8])'
expect_verdict right "one of another function" 'answer(proved | .because += [line(50) | .function = "outer"])'
expect_verdict wrong "a deeper link with the error" 'answer(proved, (proved | .made_at.line = 70))'
expect_verdict wrong "another statement" 'answer(proved | .made_at.line = 14)'
expect_verdict wrong "the statement's line in another file" 'answer(proved | .made_at.file = "fs/kernfs/file.c")'
expect_verdict wrong "no statement" 'answer(proved | .made_at = null)'
expect_verdict wrong "another deciding line" 'answer(proved | .path = lines([10, 5]))'
expect_verdict wrong "no deciding line" 'answer(proved | .path = [])'
expect_verdict wrong "a condition is left out" 'answer(proved | .because = lines([10]))'
expect_verdict wrong "no conditions" 'answer(proved | .because = [])'
expect_verdict wrong "a condition that did not run" 'answer(proved | .because += lines([7]))'
expect_verdict wrong "one below all that ran" 'answer(proved | .because += lines([30]))'
expect_verdict wrong "two answers to one call" 'answer(proved) | (., .)'

expect_verdict candidates "the deciding line among them" 'answer(unsure | .candidates = lines([8, 11]))'
expect_verdict candidates "the statement among them" 'answer(unsure | .candidates = lines([8, 12]))'
expect_verdict wrong "neither among them" 'answer(unsure | .candidates = lines([5, 8]))'
expect_verdict wrong "not certain, but another statement" 'answer(unsure | .made_at = line(14) | .candidates = lines([10]))'
expect_verdict unknown "the right parts, without certainty" 'answer(proved | .certain = false)'
expect_verdict unknown "a stop at a call" 'answer(outer)'
expect_verdict unknown "no chain" 'answer(empty)'
expect_verdict missing "no answer" empty
expect_verdict missing "only a call of the setup" 'answer(proved) | .comm = "failures"'

expect_verdict right "an older version's deciding line" 'answer(old("branch"; 10))'
for cause in branch constant; do expect_verdict wrong "its other line, as $cause" "answer(old(\"$cause\"; 8))"; done
expect_verdict candidates "its candidates" 'answer(old("branch"; 8) | .candidates = lines([8, 10]))'
expect_verdict unknown "its stop at a call" 'answer(old("callee"; 8))'

source=no
expect_verdict right "without the source, the deciding line alone" 'answer(proved | .made_at = null | .because = [])'
expect_verdict wrong "another one" 'answer(proved | .made_at = null | .because = [] | .path = lines([8]))'
expect_verdict wrong "a statement that is given" 'answer(proved | .made_at.line = 14 | .because = [])'
expect_verdict wrong "conditions that are given" 'answer(proved | .because = lines([7, 10]))'
expect_verdict unknown "certainty of nothing" 'answer(proved | .made_at = null | .because = [] | .path = [])'
