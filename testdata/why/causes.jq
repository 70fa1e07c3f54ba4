# Judges the cause that --why gives for a staged incident. The input is its JSON objects, slurped, and $expected is what
# the incident set up: `role` and `pids` (null for an interrupt), part of `denied_by`, `signal`, a function among a party's
# `frames`, and a regular expression for `reason`, part of `args`, the `error`, and a regular expression for a `line` that the
# error rests on. With `destination`, only the packets to it are judged. tests/cli/judge_causes.sh tests it.
#
#   right    The last answer has all of that.
#   wrong    Any answer names another party, rule, limit or number, or gives another reason.
#   unknown  Neither.

# A packet is handled in an interrupt, or by the task that has the socket locked just then.
def with_own_stores_as_interrupts: .pid as $own | .parties |= map(if .role == "set" and .pid == $own then .pid = null else . end);
# Nobody knows beforehand which of the kernel's workers will do a job.
def with_workers_as_interrupts: .parties |= map(if $expected.comm != null and (.comm // "" | test($expected.comm)) then .pid = null else . end);

def names_other_party:
  any(.parties[]; . as $party | .role != $expected.role or ($expected.pids // [] | index([$party.pid]) | not));

def names_other_rule:
  .denied_by as $given
  | $given != null and ($expected.denied_by == null
                        or any($expected.denied_by | to_entries[]; $given[.key] != null and $given[.key] != .value));

def gives_other_reason: .reason != null and (.reason | test($expected.reason // "") | not);

def gives_other_argument: .args as $given | any($expected.args // {} | to_entries[]; $given[.key] != null and $given[.key] != .value);

def has_everything:
  . as $answer
  | (.reason != null or $expected.error != null) and .returned_text == ($expected.error // .returned_text)
    and all($expected.args // {} | to_entries[]; $answer.args[.key] == .value)
    and ($expected.line == null or any(.chain[].because[]; .source | test($expected.line)))
    and .signal == $expected.signal
    and ([.parties[].pid] | unique) == ($expected.pids // [] | unique)
    and all($expected.denied_by // {} | to_entries[]; $answer.denied_by[.key] == .value)
    and ($expected.frames == null or any(.parties[].frames[]; .function | test($expected.frames)));

map(select($expected.destination == null or .args.destination == $expected.destination) | with_own_stores_as_interrupts | with_workers_as_interrupts)
| if any(.[]; names_other_party or names_other_rule or gives_other_reason or gives_other_argument) then "wrong"
elif length > 0 and (.[-1] | has_everything) then "right"
else "unknown" end
+ "\t" + (.[-1] | .reason // "it ends in \(.chain[-1].function // "nothing")")
