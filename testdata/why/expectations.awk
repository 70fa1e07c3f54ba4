# Prints a row for each case of cases.h: CASE, FUNCTION, FILE, FIRST_LINE, LAST_LINE, CALLEE or "-", TEXT, and the
# function that holds the lines. They are those of the whole condition, and are found by their text. `root` is the
# folder of the source.
BEGIN { OFS = "\t" }
/^\/\/ [^ ]*\.c$/ { inlined = split($2, parts, "@") > 1 ? parts[1] : ""; file = parts[inlined ? 2 : 1] }
/^void in_/ { name = substr($2, 4, index($2, "(") - 4) }

/^ +FAILS\(/ {
  marker = substr($0, index($0, "// ") + 3)
  text = substr(marker, index(marker, "at: ") + 4)
  callee = marker ~ /^from / ? substr(marker, 6, index(marker, " at: ") - 6) : "-"
  if (match(marker, /in [^@]*@[^ ]*/)) {
    split(substr(marker, RSTART + 3, RLENGTH - 3), parts, "@")
    inlined = parts[1]
    file = parts[2]
    if (marker ~ /^by pointer/) callee = "by pointer"
  }
  ends = split(text, texts, / \.\. /)
  start = 0
  for (count = split(file, files, ","); count && !start; count--) {
    file = files[count]
    if (find(root "/" file, texts[1])) start = first
  }
  if (!start || !find(root "/" file, texts[ends])) {
    print FILENAME ":" FNR ": " (inlined ? inlined : name) " has no line with " text >"/dev/stderr"
    failed = 1
    next
  }
  print "case" FNR, name, file, start, last, callee, text, inlined ? inlined : name
}

END { exit failed }

function holds(line, text,    count, spellings) {
  for (count = split(text, spellings, " or "); count; count--) if (index(line, spellings[count])) return 1
  return 0
}

function find(path, text,    line, number, inside, depth, names, calls) {
  names = inlined ? inlined : name
  gsub(/ or /, "|", names)
  calls = names
  gsub(/__do_sys_/, "", calls)
  first = last = 0
  while (!last && (getline line <path) > 0) {
    number++
    if (line ~ "^([a-z].*[ *])?(" names ")[(][^;]*$" || line ~ "^SYSCALL_DEFINE.[(](" calls ")[,)]") inside = 1
    if (line ~ /^}/) inside = 0
    if (!inside || line ~ /^[ \t]*\/?\* /) continue
    if (!first && holds(line, text)) first = number
    if (first && (depth += gsub(/\(/, "", line) - gsub(/\)/, "", line)) <= 0) last = number
  }
  close(path)
  return last
}
