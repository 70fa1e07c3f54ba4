# Judges what --explain says about one case's log: right, unknown or wrong, a tab, and why. One false statement makes it
# wrong. The input is all of the reports, of which the first counts, since the others follow from it. $case is an object
# of cases.jq, $log is the kernel's text, and $status the command's.

def place: "\(.file // "" | sub(".*/"; "")):\(.line)";

def is_unknown: .kind == null or .kind == "unknown";

def culprit_names: [.culprit // empty | .names[]?.expression, .origin // empty];

def false_statements:
  (select((is_unknown | not) and .kind != $case.kind) | "the kind is \(.kind), not \($case.kind)"),
  (.blames // empty | select(place != ($case | place)) | "it blames \(place), not \($case | place)"),
  (culprit_names | select(. != [] and $case.broken != null and all(test("(\($case.broken))$") | not))
    | "the culprit is \(join(" or "))"),
  (first(.message // empty | scan("\\w+") | select(inside($log) | not)) | "the kernel did not say \(.)"),
  # The image is the right one, and the log is whole.
  (.caveats[]? | select(test("another build|not those of|damaged")));

# The lines of source that frames quote are left out, since they would have many facts by chance.
def statements:
  del(.frames, .code) | walk(if type == "object" then del(.source) else . end) | del(.blames, .caveats, .candidates)
  | [(.values // empty | tojson), (.. | strings)] | join("\n");

def omissions:
  (select(is_unknown) | "no kind"),
  (select(.blames == null) | "no line"),
  (statements as $said | $case.facts[] | select(. as $fact | $said | test($fact) | not) | "no /\(.)/");

if length == 0 then "unknown\tno report, and status \($status)"
elif $status != 0 then "wrong\tstatus \($status)"
else .[0] | [false_statements] as $false | [omissions] as $missing
  | if $false != [] then "wrong\t" + ($false | join("; "))
    elif $missing != [] then "unknown\t" + ($missing | join("; "))
    else "right\t" end
end
