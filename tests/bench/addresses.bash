# shellcheck shell=bash
# random_addresses IMAGE COUNT: seeded, and spread evenly over the bytes of the functions that nm lists.
random_addresses() {
  nm -nS --defined-only "$1" | gawk -v count="$2" '
    # A double cannot hold a kernel address, so only the low half is counted with.
    NF == 4 && $3 ~ /^[tTW]$/ && $4 !~ /^__pfx_/ && $1 != previous {
      previous = $1
      high[++functions] = substr($1, 1, 8)
      low[functions] = strtonum("0x" substr($1, 9))
      before[functions] = bytes
      bytes += strtonum("0x" $2)
    }
    END {
      for (srand(1); count--;) {
        byte = int(rand() * bytes)
        last = functions
        for (first = 1; first < last;) {
          middle = int((first + last + 1) / 2)
          if (before[middle] <= byte) first = middle; else last = middle - 1
        }
        printf "0x%s%08x\n", high[first], low[first] + byte - before[first]
      }
    }'
}
