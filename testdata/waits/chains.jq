# Judges the `waits` of one slow call against $expected, the chains of a scene of scenes.bash, one a line.
# tests/cli/judge_causes.sh tests it.
#
#   right    Each chain is there, link by link.
#   wrong    Some task is blamed where no chain has it, or the shares of a level do not add up. Whoever ran on a CPU that a
#            task was waiting for is no party to a chain, and is not judged.
#   unknown  Neither.

def chains: $expected | split("\n") | map(select(. != "") | split(" ") | map(split(":") | {kind: .[0], who: (.[1] // ""), line: (.[2:] | join(":"))}));

def is_by($link): .party.comm // .cgroup // "" | startswith($link.who);
def has($chain):
  $chain == [] or any(.waits[]; .kind == $chain[0].kind and is_by($chain[0])
                                and ("\(.waits_at.function):\(.waits_at.line)" | test($chain[0].line)) and has($chain[1:]));

def is_wrong($chains):
  (.waits != [] and ([.waits[].duration_ns] | add) != .duration_ns)
  or any(.waits[] | select(.kind == "task"); . as $wait
         | [$chains[] | select(.[0].kind == "task") | .[0] as $link | select($wait | is_by($link)) | .[1:]] as $rest
         | $rest == [] or is_wrong($rest));

def told: [.waits[] | "\(.duration_ns / 1e6 | floor) \(.kind):\(.party.comm // .cgroup // ""):\(.waits_at.function // ""):\(.waits_at.line // "")"
                      + (if .waits == [] then "" else " (\(told))" end)] | join(", ");

if . == null then "unknown\tno call"
else . as $call | (if is_wrong(chains) then "wrong" elif all(chains[]; . as $chain | $call | has($chain)) then "right" else "unknown" end) + "\t" + told end
