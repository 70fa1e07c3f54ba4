# Holds what `--why --format=json` printed (slurped) against the rows of expectations.awk in $expectations.
# Prints VERDICT, NAME and what was said, for each row. A verdict is right, candidates, unknown, missing or wrong.
# More than three candidates are no answer, and count as wrong.
def is_at($row):
  any(.frames[]; (.file // "" | endswith($row.file)) and .line >= $row.first and .line <= $row.last);

# The source may name a wrapper of the function that is called.
def has_callee($row):
  if $row.callee == "-" then .cause != "callee"
  elif $row.callee == "a pointer" then .cause == "callee" and .callee == null
  else .cause == "callee" and (.callee // "" | startswith($row.callee)) end;

def verdict($row):
  if .cause == "unknown" then "unknown"
  elif (.candidates | length) > 1 then (if any(.candidates[]; is_at($row)) and (.candidates | length) <= 3 then "candidates" else "wrong" end)
  elif (.path[-1] | is_at($row)) and has_callee($row) then "right"
  else "wrong" end;

# The end of a chain. One that says that it stops short is no answer, and no wrong one.
def deep_verdict($row):
  (.unfollowed != null) as $stops_short | .chain[-1]
  | if (.candidates | length) > 1 or .path == [] then (if any(.candidates[]; is_at($row)) and (.candidates | length) <= 3 then "candidates" else "unknown" end)
    elif .cause != "unknown" and (.path[-1] | is_at($row)) then "right"
    elif $stops_short or (.cause | IN("callee", "computed", "unknown")) then "unknown"
    else "wrong" end;

def said: .chain[-1] | "\(.function): \(.cause) at \(.path[-1].line)\(.callee // "" | sub("^(?=.)"; " from ")), candidates \([.candidates[].line])";

. as $calls
| $expectations | split("\n")[] | select(. != "") | split("\t")
| {case: .[0], function: .[1], file: .[2], first: (.[3] | tonumber), last: (.[4] | tonumber), callee: .[5], text: .[6]}
| . as $row
| [$calls[] | select(.comm == $row.case)]
| [if length == 1 then .[0] | (if $deep then deep_verdict($row) else verdict($row) end) elif length == 0 then "missing" else "wrong" end,
   "\($row.function):\($row.first) \($row.text)", (map(said) | join("; "))]
| join("\t")
