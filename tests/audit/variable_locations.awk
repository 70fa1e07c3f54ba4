# What DWARF says of the variables at some sites, for scripts/compare-variables.
# Reads the sites (`SYMBOL+OFFSET ADDRESS`), `readelf --debug-dump=frames-interp`, and llvm-dwarfdump's trees of their
# functions. Prints:
#
#   cfa SITE REGISTER OFFSET
#   variable SITE NAME RANK                        for each one in a scope that holds the address
#   doubtful SITE NAME RANK                        where the source may not have it in scope
#   location SITE NAME RANK covers|ends EXPRESSION
#
# A range that `ends` at the address still holds for the first of its views. Of the variables with one name, the
# one with the highest RANK is meant: the function's own, then the innermost. It is 0 outside the address's scopes.
# Addresses are all 16 hex digits, so they are compared as text.

function digits(address) { return substr(address, length(address) - 15) "" }

function add_range(text,    found) {
  if (!match(text, /\[0x(\w+), 0x(\w+)\):? ?(.*)/, found)) return
  low[++ranges] = found[1] ""; high[ranges] = found[2] ""; expression[ranges] = found[3]
}

function finish_scope(site,    i) {
  holds[site, depth] = 0
  for (i = 1; i <= ranges; i++)
    if (low[i] <= at[site] && at[site] < high[i] && (depth == 0 || holds[site, depth - 1])) holds[site, depth] = 1
  if (!holds[site, depth] || tag != "DW_TAG_inlined_subroutine") return
  if (!(site in first_call_line)) first_call_line[site] = line
  last_instance_depth[site] = depth
}

function finish_variable(site,    i, rank) {
  rank = holds[site, depth - 1] ? depth + (is_inlined[depth] ? 0 : 1000) : 0
  if (rank) print "variable", site, name, rank
  if (rank) { ranks[site][name, rank]; if (tag == "DW_TAG_variable") declared[site][name, rank] = line }
  if (everywhere != "") print "location", site, name, rank, "covers", everywhere
  for (i = 1; i <= ranges; i++)
    if (low[i] <= at[site] && at[site] <= high[i])
      print "location", site, name, rank, at[site] < high[i] ? "covers" : "ends", expression[i]
}

function finish_entry(    site) {
  is_inlined[depth] = tag == "DW_TAG_inlined_subroutine" || is_inlined[depth - 1]
  if (depth == 0) symbol = tag == "DW_TAG_subprogram" && ranges ? name : ""
  if (symbol in sites_in) for (site in sites_in[symbol]) {
    if (tag ~ /_(variable|formal_parameter)$/ && name != "" && !is_declaration) finish_variable(site)
    else finish_scope(site)
  }
  ranges = is_declaration = line = 0; name = everywhere = ""
}

ARGIND == 1 {
  at[$1] = digits($2); split($1, part, "+")
  sites_in[part[1]][$1]; sites_on_page[substr(at[$1], 1, 12)][$1]
}

# The last row at or below a site is the one that holds. A function without rows keeps the rule of its entry.
ARGIND == 2 && match($0, /pc=(\w+)\.\.(\w+)/, found) {
  delete framed
  for (i = 1; i <= 2; i++) if ((page = substr(found[i], 1, 12)) in sites_on_page) for (site in sites_on_page[page])
    if (found[1] "" <= at[site] && at[site] < found[2] "") { framed[site]; cfa[site] = "rsp+8" }
}
ARGIND == 2 && $1 ~ /^ffff/ { for (site in framed) if ($1 "" <= at[site]) cfa[site] = $2 }

ARGIND < 3 { next }
/^0x\w+: / { finish_entry(); tag = $2; depth = (index($0, $2) - 13) / 2; next }
# Drop the parenthesis that closes an attribute. A range has one more of its own.
$1 !~ /^\[/ || gsub(/\)/, "&") > gsub(/\(/, "&") + 1 { sub(/\)$/, "") }
$1 ~ /^\[/ { add_range($0) }
$1 ~ /^DW_AT_(name|abstract_origin)$/ && split($0, part, "\"") == 3 { name = part[2] }
$1 ~ /^DW_AT_(decl|call)_line$/ { line = substr($2, 2) + 0 }
$1 == "DW_AT_declaration" { is_declaration = 1 }
$1 == "DW_AT_low_pc" { low[ranges = 1] = digits($2) }
$1 == "DW_AT_high_pc" { high[1] = digits($2) }
$1 == "DW_AT_const_value" { everywhere = "DW_OP_constu " substr($2, 2) ", DW_OP_stack_value" }
$1 == "DW_AT_location" && $2 ~ /^\(DW_OP/ { everywhere = substr($0, index($0, "(") + 1) }

# An inlined function's variable may be hidden by a deeper function's, which has no entry if it is optimized out.
function is_doubtful(site, variable, rank) {
  if (rank < 1000) return rank <= last_instance_depth[site]
  if (!(site in declared && variable in declared[site])) return 0
  return site ~ /\+0$/ || (site in first_call_line && declared[site][variable] > first_call_line[site])
}

END {
  finish_entry()
  for (site in ranks) for (variable in ranks[site])
    if (split(variable, part, SUBSEP) && is_doubtful(site, variable, part[2] + 0))
      print "doubtful", site, part[1], part[2]
  for (site in cfa) if (split(cfa[site], part, "+") == 2) print "cfa", site, part[1], part[2]
}
