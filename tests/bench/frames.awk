# Classify probe's frames against llvm-symbolizer's. The lines are sorted, with tabs between fields:
#   ADDRESS 1 SIZE SYMBOL
#   ADDRESS 2 FILE:LINE                                  a row of the line table
#   ADDRESS 3 FUNCTION FILE LINE...|ADDRESS FUNCTION FILE LINE...    probe's frames, then llvm-symbolizer's
@include "classes.awk"

BEGIN { FS = "\t" }

# probe drops the build folder, `.` and `..`.
function plain(path) {
  sub(/^(.*\/)?(build_[^\/]*|linux-[0-9][^\/]*)\//, "", path)
  for (path = "/" path; sub(/\/\.\//, "/", path) || sub(/\/[^\/]+\/\.\.\//, "/", path);) continue
  return substr(path, 2)
}

function base(path) { return gensub(/.*\//, "", 1, path) }

# joined(FRAMES, FIRST): the fields from FIRST on.
function joined(frames, first,    i, text) {
  for (i = first; i in frames; i++) text = text "\t" (i % 3 == 0 ? plain(frames[i]) : frames[i])
  return text
}

function is_symbol_here(name,    symbol) {
  for (symbol in ends) if (symbol == name || index(symbol, name ".") == 1) return 1
}

function class_of(ours, theirs,    is_row) {
  if (joined(ours, 2) == joined(theirs, 2)) return "same"
  is_row = (base(ours[3]) ":" ours[4]) in rows
  if (ours[2] == theirs[2] && joined(ours, 5) == joined(theirs, 5) && is_row) return "owned-line"
  if (is_symbol_here(ours[2]) && is_symbol_here(theirs[2]) && joined(ours, 3) == joined(theirs, 3)) return "alias"
  if (theirs[2] != "" || !is_symbol_here(ours[length(ours) - 2])) return "unexplained"
  if (joined(ours, 3) == joined(theirs, 3)) return "named-by-symbol"
  if (low($1) - low(symbol_address) < 8) return "entry-padding"
  return "unexplained"
}

$2 != 2 { for (symbol in ends) if (ends[symbol] <= low($1)) delete ends[symbol] }
# arm64 links a second copy of some code into its hypervisor, with a prefix on each symbol.
$2 == 1 { symbol_address = $1; ends[$4] = ends[gensub(/^__kvm_nvhe_/, "", 1, $4)] = low($1) + low($3) }
$2 == 2 { if ($1 "" != row_address) delete rows; row_address = $1 ""; rows[base($3)] }
$2 == 3 {
  split(gensub(/\t3\t/, "\t", 1), answers, "|")
  split(answers[1], our_frames)
  split(answers[2], their_frames)
  count(class_of(our_frames, their_frames), "probe: " answers[1] "\n llvm: " answers[2])
}

END { report("addresses") }
