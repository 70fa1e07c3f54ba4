# Judges what --why says of generated failures against the twin kernel's answers.
#
#   jq -nrR --slurpfile expected CASES.jsonl --arg source yes|no -f verdicts.jq ANSWERS
#
# A line of ANSWERS is a case, a tab and one object of `probe --format=json`. A line of the output is a case, its verdict,
# what was expected and what was said, with tabs between them.
#
#   right       It is certain, and its statement, its deciding line and its conditions are the expected ones.
#   wrong       It is certain of anything else, or names another statement, or has candidates that lack the right line.
#   candidates  It is not certain, and the right line is among its candidates.
#   unknown     It is not certain, and has no candidates.
#   missing     The call was not reported.

def is_in_file($case): .file // "" | . == $case.file or endswith("/" + $case.file);
def lies_in($case; $span): $span != null and is_in_file($case) and .line >= $span.line and .line <= $span.last_line;

# The compiler adds to a function's name, and the macro of a system call does too.
def plain_name: . // "" | sub("\\..*"; "") | sub("^(__(do|se|x64)_)?sys_"; "");
def is_in_function($case):
  is_in_file($case) and
  ((.function | plain_name) == ($case.function | plain_name) or (.line >= ($case.ran | min) and .line <= ($case.ran | max)));

# gcov may count only some of the lines of a condition.
def has_run($case):
  . as $given
  | any($case.because[]; . as $span | $given | lies_in($case; $span))
    or any($case.ran[]; . >= $given.line and . <= ($given.last_line // $given.line));

# A function that returns a pointer or an unsigned number has the error only by its name.
def link_that_made($errno):
  .returned_text as $name
  | [.chain[]? | select(.returned == $errno or .returned_text == $name or .returned == "ERR_PTR(\($name))")] | last // {};

# An answer without `certain` is from a version that gave only the deciding line.
def claim:
  (.candidates // []) as $candidates
  | {decided: (.path // [] | last), made_at, because: (.because // []), $candidates, cause, is_whole: has("certain"),
     certain: (if has("certain") then .certain
               else $candidates == [] and (.cause == "branch" or .cause == "constant") end)};

# Each of these gives a phrase for each thing that is amiss.
def faults_of_statement($case):
  select(.made_at != null and (.made_at | lies_in($case; $case.made_at) | not)) | "another statement";

def faults_of_candidates($case):
  select(.candidates != [] and (any(.candidates[]; lies_in($case; $case.decided) or lies_in($case; $case.made_at)) | not))
  | "no candidate is right";

def faults_of_decision($case):
  select(.decided != null and (.decided | lies_in($case; $case.decided // $case.made_at) | not)) | "another deciding line";

def faults_of_conditions($case; $needs_all):
  .because as $given
  | (select($needs_all or $given != []) | $case.because[] | . as $span
     | select(any($given[]; lies_in($case; $span)) | not) | "lacks the condition at \(.line)"),
    ($given[] | select(is_in_function($case) and (has_run($case) | not)) | "line \(.line) did not run");

def faults($case):
  (.is_whole and $source == "yes") as $needs_all
  | faults_of_statement($case), faults_of_candidates($case),
    (select(.certain)
     | faults_of_decision($case), faults_of_conditions($case; $needs_all),
       (select($needs_all) | (select(.made_at == null) | "no statement"), (select(.decided == null) | "no deciding line")));

def place: if . == null then "-" else "\(.file):\(.line)" end;
def lines: map(.line | tostring) | join(",");

def said:
  [if .certain then "certain" else "cause \(.cause // "unknown")" end,
   (select(.made_at) | "made at \(.made_at | place)"),
   (select(.decided) | "ends at \(.decided | place)"),
   (select(.because != []) | "because \(.because | lines)"),
   (select(.candidates != []) | "candidates \(.candidates | map(place) | join(","))")]
  | join(", ");

def verdict($case):
  [faults($case)] as $faults
  | if $faults != [] then ["wrong", "\(said): \($faults | join(", "))"]
    elif .certain and (.decided != null or .made_at != null) then ["right", said]
    elif .candidates != [] then ["candidates", said]
    else ["unknown", said] end;

def expectation:
  "\(.function) in \(.file): made at \(.made_at.line), decided at \(.decided.line // "-"), because \(.because | lines)";

(reduce (inputs | split("\t") | {case: .[0], call: (.[1] | fromjson? | objects | select(.comm == "marked"))}) as $answer
  ({}; .[$answer.case] += [$answer.call])) as $calls
| $expected[] | . as $case
| [$calls[.case][]? | select(.returned == $case.errno)]
| if length == 0 then ["missing", "nothing"]
  elif length > 1 then ["wrong", "\(length) answers to one call"]
  else .[0] | link_that_made($case.errno) | claim | verdict($case) end
| [$case.case, .[0], ($case | expectation), .[1]] | @tsv
