# An x86-64 machine with random registers and memory, on which a DWARF location and a tracefs fetch can both be read.
# Two that give the same number are taken to be the same. Needs `gawk -M`, for 64-bit integers.

BEGIN {
  srand(1)
  split("ax dx cx bx si di bp sp r8 r9 r10 r11 r12 r13 r14 r15", register_names)
  for (i in register_names) registers[register_names[i]] = random_bytes(8)
}

function random_bytes(count) { return count ? random_bytes(count - 1) * 256 + int(rand() * 256) : 0 }
function wrap(value, bits) { return (value % 2 ^ bits + 2 ^ bits) % 2 ^ bits }
function as_signed(value) { return value < 2 ^ 63 ? value : value - 2 ^ 64 }
function parse(text) { return (text ~ /^-/ ? -1 : 1) * strtonum(gensub(/^[-+]/, "", 1, text)) }

function load(address, bytes) {
  if (!bytes) return 0
  address = wrap(address, 64)
  if (!(address in memory)) memory[address] = random_bytes(1)
  return memory[address] + 256 * load(address + 1, bytes - 1)
}

function binary(operation, a, b) {
  switch (operation) {
    case "plus": return a + b
    case "minus": return a - b
    case "mul": return a * b
    case "and": return and(a, b)
    case "or": return or(a, b)
    case "xor": return xor(a, b)
    case "shl": return b < 64 ? lshift(a, b) : 0
    case "shr": return b < 64 ? rshift(a, b) : 0
    case "shra": return b < 64 ? rshift(wrap(as_signed(a), 128), b) : ""
  }
  return ""
}

# One piece, split into operations; "" if this machine lacks one of them.
function run(operations, first, last, cfa,    stack, top, i, word, value, words) {
  for (i = first; i <= last; i++) {
    words = split(operations[i], word)
    sub(/^DW_OP_/, "", word[1]); sub(/^R[A-Z0-9]+/, "", word[2])
    if (word[1] ~ /^reg([0-9]|1[0-5])$/) return registers[register_names[substr(word[1], 4) + 1]]
    if (word[1] == "stack_value") return stack[top]
    if (word[1] == "implicit_value") {
      for (value = 0; words > 2; words--) value = value * 256 + parse(word[words])
      return value
    }
    if (word[1] ~ /^lit/) value = substr(word[1], 4)
    else if (word[1] ~ /^(const[1248]?[su]|addr)$/) value = word[2] ~ /^[-+0-9]/ ? parse(word[2]) : ""
    else if (word[1] ~ /^breg([0-9]|1[0-5])$/)
      value = registers[register_names[substr(word[1], 5) + 1]] + parse(word[2])
    else if (word[1] == "fbreg") value = cfa == "" ? "" : cfa + parse(word[2])
    else if (word[1] == "plus_uconst") value = stack[top--] + parse(word[2])
    else if (word[1] ~ /^deref/) value = load(stack[top--], word[2] == "" ? 8 : parse(word[2]))
    else if (top >= 2) { value = binary(word[1], stack[top - 1], stack[top]); top -= 2 }
    else value = ""
    if (value == "") return ""
    stack[++top] = wrap(value, 64)
  }
  return top ? load(stack[top], 8) : ""
}

# The first `bits` bits of a variable, from its location as llvm-dwarfdump prints it; "" if they are unknown.
function read_location(expression, bits, cfa,    operations, count, i, first, value, known, piece, size) {
  count = split(expression, operations, ", ")
  if (expression !~ /DW_OP_piece/) operations[++count] = "DW_OP_piece 8"
  for (i = first = 1; i <= count && known < bits; i++) {
    if (operations[i] !~ /^DW_OP_piece/) continue
    if ((piece = run(operations, first, i - 1, cfa)) == "") return ""
    size = 8 * parse(substr(operations[i], 13))
    value += wrap(piece, size) * 2 ^ known
    known += size; first = i + 1
  }
  return known < bits ? "" : wrap(value, bits)
}

function read_operand(text,    found) {
  if (match(text, /^%(\w+)$/, found)) return registers[found[1]]
  if (match(text, /^\\(.*)/, found)) return wrap(parse(found[1]), 64)
  if (match(text, /^([-+]\w+)\((.*)\)$/, found)) return load(read_operand(found[2]) + parse(found[1]), 8)
  if (match(text, /^@([^-+]+)(.*)/, found)) return load(symbol_address[found[1]] + parse(found[2]), 8)
  return -1
}

# How many bits `OPERAND[:TYPE]` records, or an element of it. A bitfield of an odd width must equal all 64.
function bits_of(fetch,    found) {
  if (fetch ~ /:(string|char)/) return 8
  return match(fetch, /:[usx]([0-9]+)/, found) || match(fetch, /:b(8|16|32)@/, found) ? found[1] + 0 : 64
}

function read_fetch(fetch,    part, found, value) {
  split(fetch, part, ":")
  value = read_operand(part[1])
  if (match(part[2], /^b([0-9]+)@([0-9]+)/, found)) return wrap(rshift(value, found[2] + 0), found[1] + 0)
  return wrap(value, bits_of(fetch))
}
