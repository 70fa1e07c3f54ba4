# The judge of scripts/compare-variables. Reads `nm`, the output of variable_locations.awk, probe's answers and perf's.
# Needs machine.awk.

# The kernel would take either of two symbols with one name, so that name reads neither.
ARGIND == 1 { symbol_address[$3] = copies[$3]++ ? 0 : strtonum("0x" $1) }
ARGIND == 1 { sub(/\.[0-9]+$/, "", $3); statics[$3][strtonum("0x" $1)]; next }
ARGIND == 2 && $1 == "cfa" { cfa[$2] = registers[substr($3, 2)] + $4 }
ARGIND == 2 && $1 == "variable" && $4 > top_rank[$2 " " $3] { top_rank[$2 " " $3] = $4; site_of[$2 " " $3] = $2 }
ARGIND == 2 && $1 == "doubtful" { doubtful[$2 " " $3, $4] }
ARGIND == 2 && $1 == "location" {
  n = ++locations[key = $2 " " $3]
  rank_of[key, n] = $4; extent[key, n] = $5
  expression[key, n] = substr($0, index($0, " " $5 " DW_OP") + length($5) + 2)
}
ARGIND == 2 { next }

{ tool = ARGIND == 3 ? "probe" : "perf" }
tool == "probe" && $1 == "site" { sites[$2] }
!($2 in sites) { next }
$1 == "skipped" { skipped[$2] }
$1 == "listed" { listed[tool, $2 " " $3] }
$1 == "defined" && !($2 in skipped) { fetch[tool, $2 " " $3] = $4; defined[$2 " " $3] = $2 }

# As if no register had changed since the entry.
function without_entry_values(text) {
  return gensub(/DW_OP_entry_value\(DW_OP_reg(\w+ \w+)\)/, "DW_OP_breg\\1+0", "g", text)
}

function agrees(text, key, location) {
  location = read_location(location, bits_of(text), cfa[defined[key]])
  return location != "" && location == read_fetch(text)
}

# An inlined function's statics have their locations in its abstract tree, which is not read. Their symbols will do.
function reads_static(text, key,    part, address) {
  if (text !~ /^@/ || split(key, part) != 2 || !(part[2] in statics)) return 0
  for (address in statics[part[2]]) if (load(address + 0, bits_of(text) / 8) == read_fetch(text)) return 1
}

# Which of the variable's locations a fetch reads, best first. `matched` is set to that location.
function source_of(text, key,    n, rank, best, names) {
  split("current earlier-view other-scope entry-value wrong", names)
  best = 5; matched = current_location(key)
  for (n = 1; n <= locations[key]; n++) {
    if (!agrees(text, key, without_entry_values(expression[key, n]))) continue
    rank = expression[key, n] ~ /entry_value/ ? 4 : !is_meant(key, n) ? 3 : extent[key, n] == "ends" ? 2 : 1
    if (rank < best) { best = rank; matched = expression[key, n] }
  }
  return best == 5 && matched == "" && reads_static(text, key) ? "static" : names[best]
}

function is_meant(key, n) { return key in site_of && rank_of[key, n] == top_rank[key] }

function current_location(key,    n) {
  for (n = 1; n <= locations[key]; n++) if (is_meant(key, n) && extent[key, n] == "covers") return expression[key, n]
}

function kind_of(location) {
  if (location ~ /piece/) return "pieces"
  if (location ~ /^DW_OP_(lit|const)[^,]*, DW_OP_stack_value$|^DW_OP_implicit_value/) return "constant"
  return location ~ /,/ ? "computed" : "plain"
}

function perf_fault(text, location) {
  if (text ~ /^@/) return "perf-static-by-name"
  if (location ~ /stack_value/) return "perf-loads-a-value"
  return location ~ /,/ ? "perf-stops-early" : "perf-other-variable"
}

# Whether an unsigned number prints in hexadecimal is a matter of the kernel's README.
function without_radix(text) { return gensub(/:x/, ":u", 1, text) }

# "" if there is none.
function class_of(key,    ours, perfs, our_source, our_location, perf_source) {
  ours = fetch["probe", key]; perfs = fetch["perf", key]
  if (ours != "") { our_source = source_of(ours, key); our_location = matched }
  if (perfs != "") perf_source = source_of(perfs, key)
  if (key in site_of) { sources["probe", our_source]++; sources["perf", perf_source]++ }
  if (our_source == "wrong" || (our_source == "other-scope" && key in site_of)) return ""
  if (without_radix(ours) == without_radix(perfs)) return "same"
  if (perf_source == "wrong") return perf_fault(perfs, matched)
  if (perf_source == "earlier-view") return "perf-earlier-view"
  if (perf_source == "other-scope") return "perf-other-variable"
  if (ours == "") return (key, top_rank[key]) in doubtful ? "only-perf-out-of-scope" : ""
  if (perfs != "") return "type"
  if (our_source == "other-scope") return "only-probe-block"
  return "only-probe-" (our_source == "current" ? kind_of(our_location) : our_source)
}

function share(count, total) { return sprintf("%9d  %5.1f%%", count, 100 * count / total) }

END {
  PROCINFO["sorted_in"] = "@ind_str_asc"
  for (key in site_of) {
    in_scope++
    located += current_location(key) != ""
    for (i = split("probe perf", tools); i; i--) shown[tools[i]] += (tools[i], key) in listed
    probeable += !(site_of[key] in skipped)
  }
  for (key in defined) {
    class = class_of(key)
    example = key ": probe " fetch["probe", key] ", perf " fetch["perf", key] ", DWARF " matched
    if (counts[class]++ < (class == "" ? 20 : 1)) examples[class] = examples[class] "             " example "\n"
  }
  printf "%d sites, of which the kernel would refuse %d\n", length(sites), length(skipped)
  printf "%9d  variables in scope\n", in_scope
  print share(located, in_scope) "  have a location"
  print share(shown["probe"], in_scope) "  are listed by probe -V"
  print share(shown["perf"], in_scope) "  are listed by perf probe -V"
  printf "%9d  variables in scope at the other sites; their definitions, by the location that they read:\n", probeable
  for (key in sources) if (split(key, part, SUBSEP) && part[2] != "")
    print share(sources[key], probeable) "  " part[1] ": " part[2]
  print "Classes:"
  for (class in counts) if (class != "") printf "%9d  %s\n%s", counts[class], class, examples[class]
  printf "Failures:\n%9d  wrong, or in no class\n%s", counts[""], examples[""]
  is_ahead = shown["probe"] > shown["perf"] && sources["probe", "current"] > sources["perf", "current"]
  passed = is_ahead && !counts[""]
  print "comparison " (passed ? "passed" : "FAILED")
  exit !passed
}
