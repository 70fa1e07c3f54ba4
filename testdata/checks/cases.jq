# Fits a case of cases.awk to one kernel. $config is its configuration, and $own_boots is empty unless those are wanted.

def is_on: . as $option | $config | contains("\nCONFIG_\($option)=y\n");
def noted($key): [.notes[] | select(.[0] == $key)[1]];

def obstacle:
  if . == "own_boot" then empty
  elif startswith("!") then .[1:] | select(is_on) | "CONFIG_\(.) finds it first"
  else select(is_on | not) | "this kernel is built without CONFIG_\(.)" end;

if (.marks | length) != 1 then error("\(.name) has to mark one line") else . end
| (.needs | split(" ")) as $needs
| ($needs | any(. == "own_boot")) as $own_boot
| (.marks[0].file | sub(".*/"; "")) as $file
| {
  name, $file, $own_boot,
  line: .marks[0].line,
  group: (if $file | startswith("later_") then "later" else "fitted" end),
  is_program: (.marks[0].file | contains("programs/")),
  kind: first((.notes[] | select(.[0] | startswith("with ") and (.[5:] | is_on))[1]), .kind),
  logs: (noted("logs")[0] // error("\(.name) has to say what the kernel logs")),
  broken: noted("broken")[0],
  facts: noted("fact"),
  boots: (noted("boots") | join(" ")),
  skipped: first(($needs[] | obstacle),
    if $own_boot and $own_boots == "" then "it needs a boot of its own; set PROBELINE_OWN_BOOTS=1" else null end)
}
