# Count things by class, and show the first few that have none. The exit status is 1 if there is such a thing.

function count(class, example) {
  total++
  if (++counts[class] <= 10 && class == "unexplained") print example
}

# A double cannot hold a kernel address, and the low half is enough for a distance.
function low(address) { return strtonum("0x" substr(address, length(address) - 7)) }

function report(things,    class) {
  PROCINFO["sorted_in"] = "@val_num_desc"
  printf "%9d %s\n", total, things
  for (class in counts) printf "%9d   %s\n", counts[class], class
  exit !total || "unexplained" in counts
}
