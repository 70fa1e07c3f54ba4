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

def said: "\(.cause) at \(.path[-1].line)\(.callee // "" | sub("^(?=.)"; " from ")), candidates \([.candidates[].line])";

. as $calls
| $expectations | split("\n")[] | select(. != "") | split("\t")
| {case: .[0], function: .[1], file: .[2], first: (.[3] | tonumber), last: (.[4] | tonumber), callee: .[5], text: .[6]}
| . as $row
| [$calls[] | select(.comm == $row.case)]
| [if length == 1 then .[0] | verdict($row) elif length == 0 then "missing" else "wrong" end,
   "\($row.function):\($row.first) \($row.text)", (map(said) | join("; "))]
| join("\t")
