# Holds the `args` and `args_text` of a call against `theirs`, the line that strace -y -v printed for it. For each argument it prints a
# verdict, the call, the parameter and both texts. tests/cli/judge_causes.sh tests it.
#
#   same       Both have the same number, names, text, open file or address. Of a structure, the members that both have.
#   plainer    Ours has a number or a pointer, or fewer names, where strace has more to say.
#   different  Ours says something that strace does not.

def split_arguments:
  [match("\"(\\\\.|[^\"\\\\])*\"|<[^>]*>|/[*].*?[*]/|."; "g").string]
  | reduce .[] as $token ({depth: 0, parts: [""]};
      if .depth < 0 then .
      elif $token == "," and .depth == 0 then .parts += [""]
      else .depth += ({"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}[$token] // 0)
        | if .depth >= 0 then .parts[-1] += $token else . end end)
  | .parts | map(sub("^ "; ""));

def in_base($base): ascii_downcase | explode | reduce .[] as $digit (0; (. * $base + $digit - (if $digit > 57 then 87 else 48 end)) % 4294967296);
# jq's numbers cannot hold 64 bits, so the low half stands for the whole.
def low_half:
  if . == "NULL" then 0
  elif test("^0x[0-9a-f]+$") then .[2:] | in_base(16)
  elif test("^0[0-7]*$") then in_base(8)
  elif test("^[0-9]+$") then in_base(10)
  elif test("^-[0-9]+$") then (4294967296 - (.[1:] | in_base(10))) % 4294967296
  else null end;

def is_rounded: type == "number" and fabs > 9007199254740992;
def without_comments: gsub(" */[*].*?[*]/"; "");
def names: [without_comments | match("\\b_*[A-Z][A-Za-z0-9_]+"; "g").string];
# The two escape other bytes in different ways, and cut long texts at different lengths.
def plain_start: capture("^\"(?<text>[^\"\\\\]*)").text;
def members: [match("(\\w+) ?= ?(-?[0-9]+|0x[0-9a-f]+|NULL)[,}]"; "g").captures | {key: .[0].string, value: (.[1].string | low_half)}]
  | group_by(.key) | map(select(length == 1)[0]) | from_entries;
def address_parts: [match("(?:htons\\(|inet_addr\\(\"|AF_INET6, \"|sun_path=@?\"|sa_family=)([^\"(),}\\\\]*)"; "g").captures[0].string
  | select(test("^0x") | not)];

def verdict($ours; $theirs):
  def agree($is_same): if $is_same then "same" else "different" end;
  ($ours | low_half) as $number | ($theirs | without_comments | low_half) as $their_number
  | if $number != null then (if $their_number != null then agree($number == $their_number) else "plainer" end)
    elif $ours | startswith("\"") then
      if $theirs | startswith("\"") | not then null
      else ($ours | plain_start) as $a | ($theirs | plain_start) as $b | agree(($a | startswith($b)) or ($b | startswith($a))) end
    elif $ours | test("^[0-9]+<") then
      if $theirs | test("<") then agree($theirs | sub("\\(deleted\\)$"; "") | . == ($ours | sub(" \\(deleted\\)"; "")))
      else agree($ours | startswith($theirs + "<")) end
    elif $ours | test("^[{](AF_|[0-9])") then agree($theirs | address_parts | all(. as $part | $ours | contains($part)))
    elif $ours | startswith("{") then
      ($theirs | members) as $known | ($ours | members | to_entries | map(select($known[.key] != null))) as $both
      | if $both == [] then null else agree($both | all($known[.key] == .value)) end
    elif ($ours | names) == [] or $their_number != null then null
    elif ($ours | names) - ($theirs | names) != [] then "different"
    elif ($theirs | names) - ($ours | names) != [] then "plainer"
    else "same" end;

# strace has the arguments of `clone` by name, and in an order of its own. It joins the two halves of an offset.
select((.theirs | test("^\\w+\\(")) and (.system_call | IN("clone", "preadv2", "pwritev2") | not))
| .system_call as $call
| ((.args // {} | map_values(if type == "string" and test("^0x") then . elif is_rounded then "?" else tojson end)) + .args_text | to_entries) as $ours | (.theirs | sub("^\\w+\\("; "") | split_arguments) as $theirs
| range([$ours, $theirs] | map(length) | min) as $place
| verdict($ours[$place].value; $theirs[$place]) | values
| [., $call, $ours[$place].key, $ours[$place].value[:120], $theirs[$place][:200]] | @tsv
