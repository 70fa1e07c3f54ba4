# Prints a JSON object for each case of the C files, as card.h describes them.
function quoted(text) {
  gsub(/\\/, "&&", text)
  gsub(/"/, "\\\"", text)
  return "\"" text "\""
}

/^\/\/ (logs|broken|fact|boots|with [A-Z0-9_]+): / {
  colon = index($0, ": ")
  notes = notes (notes ? "," : "") "[" quoted(substr($0, 4, colon - 4)) "," quoted(substr($0, colon + 2)) "]"
}

/^CASE\(/ {
  split($0, parts, /[(,"]/)
  split($0, texts, "\"")
  names[++count] = parts[2]
  fields[count] = "\"kind\":" quoted(texts[2]) ",\"needs\":" quoted(texts[4]) ",\"notes\":[" notes "]"
  notes = ""
}

match($0, /[^ ]  +\/\/ [a-z_0-9]+$/) {
  marks[$NF] = marks[$NF] (marks[$NF] ? "," : "") "{\"file\":" quoted(FILENAME) ",\"line\":" FNR "}"
}

END {
  for (i = 1; i <= count; ++i) print "{\"name\":" quoted(names[i]) "," fields[i] ",\"marks\":[" marks[names[i]] "]}"
}
