# Classify each address inside a function at which probe or objdump starts an instruction. The lines are sorted:
#   ADDRESS 1 SIZE NAME      a function
#   ADDRESS 2                probe's instruction
#   ADDRESS 3 TEXT           objdump's
@include "classes.awk"

BEGIN { unknown = waiting = "0000000000000000" }

function class_of() {
  if (is_ours && text != "") return "same"
  if (low(address) - low(unknown) < 15) return "behind-unknown"
  if (!is_ours && text ~ /^\.byte/) return "cut-by-label"
  if (is_ours && low(address) == low(waiting) + 1) return "fwait"
  return "unexplained"
}

function finish() {
  if ((is_ours || text != "") && low(address) < end)
    count(class_of(), address " in " name ": only " (is_ours ? "probe" : "objdump: " text))
  is_ours = 0
  text = ""
}

$1 "" != address { finish(); address = $1 "" }
$2 == 1 && low($1) + low($3) > end { end = low($1) + low($3); name = $4 }
$2 == 2 { is_ours = 1 }
$2 == 3 { text = substr($0, 20) }
$2 == 3 && /\(bad\)/ { unknown = $1 }
$2 == 3 && $3 ~ /^f(init|clex|save|stcw|stenv|stsw)$/ { waiting = $1 }

END { finish(); report("instructions") }
