# Reads the lines that truth.h and stuck.c logged, and judges answers by them. A verdict lists what is `wrong` in an
# answer, and what is `missing` from it. Values are compared as text, since jq has no 64-bit integers.

def truths($log): [$log | splits("\r?\n") | capture("truth: (?<what>\\w+) (?<name>[^=]+)=(?<value>.*)")];
def table($what): map(select(.what == $what) | {key: .name, value}) | from_entries;

def plain:
  if . == true then "1" elif . == false then "0" elif . == "NULL" then "0x0"
  else tostring | sub("^0x0*(?<digits>[0-9a-f]+)( .*)?$"; "0x\(.digits)") | gsub("\""; "") end;

# The one function that the module stores may be shown by its name.
def agrees($truth): plain == ($truth | plain) or (($truth // "" | startswith("0xffff")) and (plain | test("\\bignore_events\\b")));

# An object of names and values as entries, with one for each member of a structure.
def leaves:
  to_entries[] | .key as $name
  | if .value | type == "object" then .value | leaves | .key |= "\($name).\(.)"
    elif .value | tostring | startswith("{") then
      .value | capture("\\.(?<key>\\w+) = (?<value>[^,{}]+)"; "g") | .key |= "\($name).\(.)"
    else . end;

def differences($truth; $place):
  leaves | $truth[.key] as $value | select($value == null or (.value | agrees($value) | not))
  | "\($place): \(.key) is \(.value), not \($value)";

def expect($name; $got; $truth):
  if $got == $truth then empty elif $got == null then {missing: $name} else {wrong: "\($name) is \($got), not \($truth)"} end;

def expect_most($name; $found; $all):
  ($all - $found) as $lost | select(3 * ($lost | length) > ($all | length)) | {missing: "\($name): \($lost | join(", "))"};

def verdict(findings): [findings] | {wrong: map(.wrong // empty), missing: map(.missing // empty)};

def logged_kind($log):
  first({
    list_corruption: "list_(add|del) corruption",
    null_dereference: "kernel NULL pointer dereference",
    page_fault: "[Uu]nable to handle",
    general_protection: "general protection fault",
    divide_error: "divide error",
    bug: "kernel BUG at"
  } | to_entries[] | select(.value as $words | $log | test($words)) | .key);

def judge_blame($truths):
  expect("blames"; .blames | if . then "\(.function) \(.file | sub(".*/"; "")):\(.line)" else null end;
    $truths[] | select(.what == "blames") | "\(.name) \(.value)");

def judge_culprit($truths):
  ($truths | table("culprit") | to_entries[0]) as $truth
  | if $truth == null then empty
    elif .culprit == null then {missing: "the culprit"}
    else .culprit
      | ([.names[].expression, .origin] | select(index($truth.key) | not) | {missing: "\($truth.key) among \(.)"}),
        expect("the culprit's value"; .value_text | if . then plain else . end; $truth.value),
        expect("lies_at"; .lies_at | if . then plain else . end; $truths | table("address")[$truth.key])
    end;

# Each function logs before it calls the next, so the lines also give the order of the frames.
def judge_frames($truths):
  ($truths | map(select(.what | IN("object", "member", "address", "culprit", "blames", "holds", "waits") | not))) as $variables
  | ($variables | reduce .[].what as $name ([]; [$name] + (. - [$name]))) as $functions
  | [.frames[] | select(.function | IN($functions[]))] as $frames
  | ($frames | map(.function)) as $found
  | ($functions - $found | select(. != []) | {missing: "the frames of \(join(", "))"}),
    expect("the order of the frames"; $found; $functions - ($functions - $found)),
    ($frames[] | .function as $name | .variables | del(.__func__) | {wrong: differences($variables | table($name); $name)}),
    expect_most("variables"; [$frames[] | "\(.function) \(.variables | leaves.key)"]; $variables | map("\(.what) \(.name)"));

# A failed check has no one bad value, so it needs no object. If it names one of the module's, that has to be true.
def judge_object($truths):
  ($truths | table("culprit") | keys[0] | if . then sub("->.*"; "") else . end) as $holder
  | (.object.expression | if . then ltrimstr("*") else . end) as $name
  | (select($holder) | expect("the object"; $name; $holder)),
    (select($name) | ($truths | table("object")[$name] // empty) as $address
      | ($truths | table("member") | with_entries(select(.key | startswith("\($name)->")) | .key |= ltrimstr("\($name)->"))) as $members
      | .object
      | expect("the object's address"; .address | plain; $address),
        {wrong: (.members | differences($members; $name))},
        expect_most("members"; [.members | leaves.key]; $members | keys));

def judge_condition($truths):
  ($truths | table("member")) as $members
  | .values // {} | with_entries(select(.key | in($members))) | {wrong: differences($members; "the condition")};

# The input is the first report of --explain.
def judge_report($log):
  truths($log) as $truths
  | verdict(expect("the kind"; .kind; logged_kind($log)), judge_blame($truths), judge_culprit($truths),
      judge_frames($truths), judge_object($truths), judge_condition($truths));

# The tasks that one waits for in turn, up to the first that comes again.
def chain($holder_for): def from($seen): $holder_for[tostring] // empty | ., (select(IN($seen[]) | not) | from($seen + [.])); from([.]);

# The input is all the tasks of --stuck.
def judge_stuck($log):
  truths($log) as $truths
  | ($truths | map(select(.what == "holds") | {key: .value, value: (.name | tonumber)}) | from_entries) as $holders
  | ($truths | table("waits") | map_values(split(" "))) as $waits
  | ($waits | map_values($holders[.[0]])) as $holder_for
  | verdict(
      (.[] | select((.tid | tostring | in($waits) | not) and (.parties != [] or .deadlock)) | {wrong: "\(.comm) waits for no task"}),
      (($waits | to_entries[]) as {key: $key, value: [$_, $comm, $function, $line, $access]}
        | ($key | tonumber) as $tid | [$tid | chain($holder_for)] as $chain
        | map(select(.tid == $tid))[0]
        | if . == null then {missing: $comm}
          else
            expect("\($comm): the task"; [.pid, .comm]; [$tid, $comm]),
            expect("\($comm): the call"; .system_call; "write"),
            expect("\($comm): the line"; .waits_at | if . then "\(.function):\(.line)" else . end; "\($function):\($line)"),
            expect("\($comm): the lock"; .access; $access),
            expect("\($comm): the chain"; [.parties[] | recurse(.parties[]).tid] | if . == [] then null else . end; $chain),
            expect("\($comm): deadlock"; .deadlock; $chain[-1] == $tid),
            (["args", "waited_ns", "frames", "reason", "wait_number"] - keys | .[] | {missing: "\($comm): the key \(.)"})
          end));
