# Turn the markers that values.h describes into a table, one line a value: POINT, EXPRESSION and VALUE, between tabs.
# usage: awk -f expectations.awk SOURCE...

function print_rows(point, list,    count, rows, i) {
  count = split(list, rows, /; /)
  for (i = 1; i <= count; i++) {
    sub(/ == /, "\t", rows[i])
    print point "\t" rows[i]
  }
}

FNR == 1 { file = FILENAME; sub(/.*\//, "", file) }

at_entry != "" {
  match($0, /[a-z_]+\(/)
  print_rows(substr($0, RSTART, RLENGTH - 1), at_entry)
  at_entry = ""
}

match($0, /^\/\/ at entry: /) { at_entry = substr($0, RLENGTH + 1) }

# A marker on a line of its own speaks of the next line.
match($0, /\/\/ at line: /) { print_rows(file ":" FNR + ($1 == "//"), substr($0, RSTART + RLENGTH)) }
