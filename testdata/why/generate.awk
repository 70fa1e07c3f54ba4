# Writes checks.c, whose functions have many returns that a compiler merges, and cases.c, which takes each of them.
# usage: awk -v seed=NUMBER -v rounds=NUMBER -f generate.awk        (each round has one function of each shape)

# awk's own generator differs between its versions.
function pick(count) { return int((seed = (seed * 75 + 74) % 65537) / 7) % count }
function emit(text) { print text >"checks.c" }
function any_error() { return pick(3) ? "EINVAL" : pick(2) ? "EPERM" : "ERANGE" }

# A condition on one parameter, which 0 does not meet and `trigger` does.
function condition(parameter,    kind, number) {
  kind = pick(5)
  number = 5 + pick(90)
  trigger = kind == 0 ? number + 1 : kind == 1 ? -number - 1 : kind == 2 ? 3 : number
  return parameters[parameter] (kind == 0 ? " > " : kind == 1 ? " < -" : kind == 2 ? " % " : kind == 3 ? " & " : " == ") \
    number (kind == 2 ? " == 3" : "")
}

# The call in which just that parameter is `trigger`.
function add_case(error, parameter, marker,    place, list) {
  for (place = 1; place <= 5; place++) list = list (place > 1 ? ", " : "") (place == parameter ? trigger : 0)
  printf "  FAILS(%s, %s(%s));  // %s\n", error, name, list, marker >"cases.c"
}

# `action` has %s for the error.
function check(parameter, action,    text, error) {
  emit("  if (" (text = condition(parameter)) ")")
  emit("    " sprintf(action, "-" (error = any_error())))
  add_case(error, parameter, "at: if (" text)
}

function body(shape,    n, error) {
  if (shape == "returns" || shape == "cold") {
    for (n = 1; n <= 5; n++) {
      check(n, shape == "cold" ? "return complain(), %s;" : "return %s;")
      if (pick(3) == 0) emit("  work();")
    }
    emit("  work();\n  return 0;")
  } else if (shape == "cleanup") {
    emit("  int error = 0;")
    for (n = 1; n <= 5; n++) {
      check(n, "{ error = %s; goto undo" n "; }")
      emit("  work();")
    }
    for (n = 5; n >= 1; n--) emit("undo" n ":\n  " (pick(2) ? "if (busy) work();" : "work();"))
    emit("  return error;")
  } else if (shape == "table") {
    emit("  switch (a) {")
    for (trigger = 1; trigger <= 6; trigger++) {
      emit("    case " trigger ":\n      if (busy != " trigger * 11 ")\n        return -" (error = any_error()) ";")
      emit("      busy += " parameters[2 + pick(4)] " * " trigger ";\n      break;")
      add_case(error, 1, "at: busy != " trigger * 11)
    }
    emit("    default:\n      return -ENOTTY;\n  }\n  work();\n  return 0;")
    add_case("ENOTTY", 1, "at: switch (a)")
  } else if (shape == "moves") {
    emit("  int error = 0;")
    for (n = 1; n <= 4; n++) check(n, "error = %s;")
    emit("  return error;")
  } else if (shape == "callees") {
    emit("  int error;")
    trigger = 1
    for (n = 1; n <= 4; n += 2) {
      emit("  error = refuse(" parameters[n] ");\n  if (error)\n    return error;")
      trigger = 1
      add_case("EINVAL", n, "from refuse at: refuse(" parameters[n] ")")
      check(n + 1, "return %s;")
    }
    emit("  return refuse(e);")
    trigger = 1
    add_case("EINVAL", 5, "from refuse at: refuse(e)")
  } else if (shape == "loop") {
    emit("  for (int round = 0; round < 3 + busy; round++) {\n  work();\n  if (round < 2) continue;")
    for (n = 1; n <= 3; n++) check(n, "return %s;")
    emit("  }\n  return 0;")
  }
}

BEGIN {
  split("a b c d e", parameters)
  count = split("returns cold cleanup table moves callees loop", shapes)
  emit("#include <errno.h>\nextern volatile int busy;\nvoid work(void);\nint refuse(int);")
  emit("__attribute__((cold)) void complain(void);")
  print "#include \"cases.h\"\nvolatile int busy;\nvoid work(void) {}\nvoid complain(void) {}" >"cases.c"
  print "int refuse(int does) { return does ? -EINVAL : 0; }\n// checks.c" >"cases.c"
  for (round = 0; round < rounds * count; round++) {
    name = shapes[round % count + 1] "_" int(round / count)
    emit("\nint " name "(int a, int b, int c, int d, int e) {")
    print "int " name "(int, int, int, int, int);\nvoid in_" name "(void) {" >"cases.c"
    body(shapes[round % count + 1])
    emit("}")
    print "}" >"cases.c"
    calls = calls " in_" name "();"
  }
  print "int main(void) {" calls " }" >"cases.c"
}
