# The judge of `--why --format=json`. It holds the answers (slurped) against the rows of expectations.awk in
# $expectations, and prints VERDICT, NAME and what was said, for each row. tests/cli/judge.sh tests it.
#
#   right       the right line alone
#   candidates  up to three lines, and the right one is among them
#   vague       the same with more lines
#   unknown     no line, or a call that the answer says it stops at, and that lies on the way to the right line
#   missing     no answer
#   wrong       anything else
#
# $deeper has other answers to the same cases. One of them that reaches the right line shows the way there.

def is_at($row):
  any(.frames[]; ("/" + (.file // "") | endswith("/" + $row.file)) and .line >= $row.first and .line <= $row.last);

# Such a row knows the call that gave the value, and nothing of the lines below it.
def ends_at_call: .callee | IN("-", "by pointer") | not;

# The source may name a wrapper of the function that is called.
def has_cause($row):
  if $row | ends_at_call | not then .cause != "callee"
  elif $row.callee == "a pointer" then .cause == "callee" and .callee == null
  else .cause == "callee" and (.callee // "" | startswith($row.callee)) end;

# These take a link of a chain.
def is_list: (.candidates | length) > (if .path == [] then 0 else 1 end);
def marks_line: .path != [] and .cause != "unknown";
def place: [.function, .path[-1].file, .path[-1].line];
def reaches($row):
  if is_list then any(.candidates[]; is_at($row)) else marks_line and (.path[-1] | is_at($row)) and has_cause($row) end;
def disowns($row): (.function | IN($row.holders[])) and any(.caveats[]; contains("None of its own lines"));

# A compiler's copy of a function has a suffix.
def plain_name: sub("[.].*"; "");

# Without a way to compare with, only a call of the right line's own function is known to lead there.
def stops_on_the_way($row):
  .chain[-1] as $last_link
  | [$last_link.callee, .unfollowed | values | plain_name] as $named
  | [$deeper[] | select(.comm == $row.case).chain | select(.[-1] | reaches($row))] as $ways
  | ($last_link.cause == "callee" or ($last_link.cause == "branch" and $named != []))
    and if $ways == [] then $named != [] and $named - $row.holders == []
        else any($ways[] | .[range(length - 1):];
                 (.[0] | place) == ($last_link | place) and $named - [.[1].function | plain_name] == []) end;

def verdict($row):
  (if $row | ends_at_call then .chain |= .[:1] else . end)
  | stops_on_the_way($row) as $stops_on_the_way
  | .chain[-1]
  | if reaches($row) then (if is_list | not then "right" elif (.candidates | length) <= 3 then "candidates" else "vague" end)
    elif is_list or disowns($row) then "wrong"
    elif (marks_line | not) or $stops_on_the_way then "unknown"
    else "wrong" end;

def said:
  (.unfollowed // "" | sub("^(?=.)"; ", before ")) as $unfollowed | .chain[-1]
  | "\(.function): \(.cause) at \(.path[-1].line)\(.callee // "" | sub("^(?=.)"; " from "))\($unfollowed), candidates \([.candidates[].line])";

. as $calls
| $expectations | split("\n")[] | select(. != "") | split("\t")
| {case: .[0], function: .[1], file: .[2], first: (.[3] | tonumber), last: (.[4] | tonumber), callee: .[5], text: .[6],
   holders: (.[7] | split(" or "))}
| . as $row
| [$calls[] | select(.comm == $row.case)]
| [if length == 1 then .[0] | verdict($row) elif length == 0 then "missing" else "wrong" end,
   "\($row.function):\($row.first) \($row.text)", (map(said) | join("; "))]
| join("\t")
