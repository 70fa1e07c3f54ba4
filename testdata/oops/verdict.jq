# Judges what --explain says about one case's log: right, unknown or wrong, a tab, and why. One false statement makes it
# wrong. The input is all of the reports. $broken and $meaning are the case's, $log is the kernel's text, and $status the
# command's.

# By a case's meaning: the values that cases.h plants, and how the meaning starts.
def planted: {
  "NULL": ["^NULL$", "^NULL$"],
  "zero": ["^0$", "^zero$"],
  "freed memory": ["^0x6b6b6b6b6b6b6b6b$", "^the slab poison of freed memory"],
  "error pointer": ["^(ERR_PTR\\(-ENO(MEM|ENT)\\)|0xfffffffffffff060)$", "^an error pointer"],
  "list": ["^0xdead000000000(100|122)$", "^LIST_POISON"],
  "user address": ["^0x7f1234560000$", "^a user address"],
  "no canonical": ["^0x4142434445464748$", "^no canonical address"]
}[$meaning];

def logged($table): first(($table | to_entries[] | select(.value as $words | $log | test($words)) | .key), null);

def logged_kind: logged({
  null_dereference: "kernel NULL pointer dereference",
  page_fault: "[Uu]nable to handle",
  general_protection: "general protection fault|stack segment",
  divide_error: "divide error"
});

def logged_operation: logged({
  call: "instruction fetch|IABT", read: "read access|WnR = 0", write: "write access|WnR = 1", divide: "divide error"
});

# An atomic instruction of arm64 (ldadd and its like, or cas) reads and writes, whichever of the two the log names.
def is_atomic: $log | test("Code: .*\\(([37bf]8[2367abef].[0-8][0-3]|[048c]8[abef].[7f][c-f])..\\)");

def is_true_operation: . == null or logged_operation == null or . == logged_operation
  or (is_atomic and (. == "read" or . == "write"));

# Null after a jump to nowhere.
def logged_function: $log | sub("^[\\s\\S]*?\\[#[0-9]+\\]"; "") | capture("(RIP: 0010:|pc : )(?<name>\\w+)").name
  | if startswith("0x") then null else . end;

def is_broken: test("(\($broken))$");

def false_of_culprit($access):
  (if any(.names[].expression, .origin // empty; is_broken) then empty else "the culprit" end),
  (if .meaning | test(planted[1]) then empty else "its meaning" end),
  (if all(.value_text, (.names[] | select(.expression | is_broken) | .value_text); . != null and test(planted[0]))
   then empty else "its value" end),
  (if $access == null or any(.names[].expression; inside($access)) then empty else "the access" end);

def false_statements:
  (if .kind == logged_kind then empty else "the kind" end),
  (if .operation | is_true_operation then empty else "the operation" end),
  (if logged_function == null or first(.frames[] | select(.inlined | not)).function == logged_function
   then empty else "the function" end),
  (if .candidates == [] or any(.candidates[]; is_broken) then empty else "the candidates" end),
  # The image is the right one, and the log is whole.
  (.caveats[] | select(test("another build|not those of|damaged|not known, so it gets"))),
  (.access as $access | .culprit // empty | false_of_culprit($access));

map(select(.kind != "warning"))
| if $status != 0 or length != 1 then "wrong\tstatus \($status), and \(length) reports"
  else .[0] | [false_statements] as $false
    | (if $false != [] then "wrong" elif .culprit == null then "unknown" else "right" end)
      + "\t" + ($false + [.culprit.names[]?.expression, .culprit.meaning // empty, .candidates[], .caveats[]] | join(", "))
  end
