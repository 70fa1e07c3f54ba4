#!/usr/bin/env bash
# The judge of --why's accuracy, testdata/why/verdicts.jq, on made-up answers. The right line is 10 or 11 of fs/file.c,
# in `inner`, which `outer` reaches by way of `middle`.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

# shellcheck disable=SC2016
builders='
  def line($line; $file): {$file, $line} | .frames = [.];
  def line($line): line($line; "linux/fs/file.c");
  def link($function; $cause; $line): {$function, $cause, path: [line($line)], callee: null, candidates: [], caveats: []};
  def calls($function; $line; $callee): link($function; "callee"; $line) | .callee = $callee;
  def among($lines): .candidates = ($lines | map(line(.)));
  def without_probes($function): link($function; "unknown"; 0) | .path = [];
  def answer(links): {comm: "case1", unfollowed: null, chain: [links]};
  def before($function): .unfollowed = $function;
  def way: calls("outer"; 50; "middle"), calls("middle"; 30; null);'

callee=- deeper=empty
# expect_verdict VERDICT NAME ANSWERS
expect_verdict() {
  jq -n "$builders $deeper" >ways
  jq -n "$builders $3" >answers
  run jq -rs --slurpfile deeper ways -f "$TESTDATA/why/verdicts.jq" answers \
    --arg expectations "$(printf '%s\t' case1 outer fs/file.c 10 11 "$callee" text)old_inner or inner"
  expect_equal "$1: $2" "${out%%$'\t'*}" "$1"
}

expect_verdict right "the line" 'answer(way, link("inner"; "branch"; 10))'
expect_verdict right "the condition's last line" 'answer(link("inner"; "branch"; 11))'
expect_verdict right "a helper that is inlined there" 'answer(link("inner"; "branch"; 99) | .path[0].frames += [line(10)])'
expect_verdict wrong "the line in another file" 'answer(link("inner"; "branch"; 10) | .path = [line(10; "fs/kernfs/file.c")])'
expect_verdict wrong "the line, but as a call" 'answer(calls("inner"; 10; "other"))'
expect_verdict missing "no answer" empty
expect_verdict wrong "two answers to one call" 'answer(link("inner"; "branch"; 10)) | ., .'
for cause in branch constant callee no_branch computed; do
  expect_verdict wrong "another line, as $cause" "answer(link(\"inner\"; \"$cause\"; 12))"
  expect_verdict wrong "also before a function without probes" "answer(link(\"inner\"; \"$cause\"; 12)) | before(\"other\")"
done

expect_verdict candidates "three with the line" 'answer(link("inner"; "branch"; 8) | among([8, 10, 12]))'
expect_verdict vague "four with the line" 'answer(link("inner"; "branch"; 8) | among([6, 8, 10, 12]))'
expect_verdict wrong "candidates without the line" 'answer(link("inner"; "branch"; 8) | among([8, 12]))'
expect_verdict wrong "also with an unknown cause" 'answer(link("inner"; "unknown"; 8) | among([8, 12]))'
expect_verdict candidates "the line, in a function without probes" 'answer(without_probes("inner") | among([10]))'
expect_verdict wrong "another one there" 'answer(without_probes("inner") | among([12]))'

expect_verdict unknown "an unknown cause marks no line" 'answer(link("inner"; "unknown"; 12))'
expect_verdict unknown "not the right one either" 'answer(link("inner"; "unknown"; 10))'
disowned='.caveats = ["It is notrace. None of its own lines makes this value."]'
expect_verdict unknown "a function on the way has no such line" "answer(without_probes(\"middle\") | $disowned)"
expect_verdict wrong "the line's own function is said to have none" "answer(without_probes(\"inner\") | $disowned)"

expect_verdict unknown "a stop at the line's function" 'answer(calls("middle"; 30; "inner.isra.0"))'
expect_verdict wrong "a stop that nothing confirms" 'answer(calls("outer"; 50; "middle"))'
deeper='answer(way, link("inner"; "branch"; 12))'
expect_verdict wrong "a wrong answer confirms none" 'answer(calls("outer"; 50; "middle"))'
deeper='answer(way, link("inner"; "branch"; 10))'
expect_verdict unknown "a stop on the way" 'answer(calls("outer"; 50; "middle")) | before("middle")'
expect_verdict unknown "one at an indirect call" 'answer(way)'
expect_verdict unknown "one at the test of the callee's error" 'answer(link("outer"; "branch"; 50)) | before("middle")'
expect_verdict wrong "that test, as the end" 'answer(link("outer"; "branch"; 50))'
expect_verdict wrong "a load, as a stop" 'answer(link("outer"; "computed"; 50)) | before("middle")'
expect_verdict wrong "a stop at another call of the callee" 'answer(calls("outer"; 52; "middle"))'
expect_verdict wrong "a stop before another function" 'answer(way) | before("other")'

callee=lower deeper=empty
expect_verdict right "the call that is asked for" 'answer(calls("inner"; 10; "lower"))'
expect_verdict right "also where the chain goes on" 'answer(calls("inner"; 10; "lower"), link("lower"; "branch"; 70))'
expect_verdict wrong "another callee on its line" 'answer(calls("inner"; 10; "other"))'
expect_verdict wrong "a branch on its line" 'answer(link("inner"; "branch"; 10))'
