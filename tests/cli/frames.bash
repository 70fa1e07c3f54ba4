# shellcheck shell=bash
# What the suites of --resolve, --decode and --annotate share: frames, sizes and calls of $image from outside readers.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "${BASH_SOURCE[0]}")/facts.bash"

# A jq filter for one of probe's objects, in the form of llvm_frames.
FRAMES='[.frames[] | "\(.function) \(.file | sub(".*/"; "")):\(.line)"] | join(" < ")'

# llvm_frames [ADDRESS...]: a line for each, such as "inner kernel.h:11 < outer kernel.h:16". Without any, from stdin.
llvm_frames() {
  llvm-symbolizer --obj="$image" --functions=short --output-style=JSON "$@" |
    jq -r 'arrays[], objects | [.Symbol[] | "\(.FunctionName) \(.FileName | sub(".*/"; "")):\(.Line)"] | join(" < ")'
}

# expect_frames NAME ADDRESS...: the last command printed an object for each, with llvm-symbolizer's frames.
expect_frames() {
  if ((status)); then fail "$1" "status $status" "status 0"; else expect_json "$1" "$FRAMES" "$(llvm_frames "${@:2}" </dev/null)"; fi
}

# frame_at ADDRESS: as a kernel prints it. Its size is the distance to the next symbol.
frame_at() {
  local start name end
  read -r start name end < <(nm -n "$image" | awk -v address="$(printf %016x "$1")" '
    NF != 3 || $3 ~ /^\$/ { next }
    $1 "" > address && !found++ { print "0x" start, name, "0x" $1 }
    $2 ~ /[tT]/ { start = $1; name = $3 }')
  printf '%s+0x%x/0x%x\n' "$name" $(($1 - start)) $((end - start))
}

# instructions SYMBOL: "ADDRESS MNEMONIC OPERANDS" for each.
instructions() {
  local start size
  read -r start size < <(nm -S "$image" | awk -v name="$1" '$4 == name { print "0x" $1, "0x" $2 }')
  llvm-objdump -dz --no-show-raw-insn --start-address="$start" --stop-address="$(printf 0x%x $((start + size)))" \
    "$image" | sed -nE 's/^ *([0-9a-f]+):\s+/0x\1 /p' | tr '\t' ' '
}

# calls SYMBOL: "CALL RETURN_ADDRESS CALLEE" for each call that is not its last instruction.
calls() {
  instructions "$1" | awk '
    call { print call, $1, callee; call = "" }
    $2 ~ /^(callq?|bl)$/ { call = $1; callee = $NF; gsub(/[<>]/, "", callee) }'
}

# moved DISTANCE ADDRESS...
moved() {
  local one
  for one in "${@:2}"; do printf '0x%x\n' $((one + $1)); done
}

# save_kallsyms FILE DISTANCE: of a boot that moved the kernel by this much.
save_kallsyms() {
  local value rest
  nm -n "$image" | while read -r value rest; do printf '%016x %s\n' $((0x$value + $2)) "$rest"; done >"$1"
}

# converse COMMAND...: start it with pipes at both ends, for `ask` and `hang_up`.
converse() {
  rm -f questions answers && mkfifo questions answers
  "$@" <questions >answers 2>/dev/null &
  partner=$!
  exec {questions}>questions {answers}<answers
}

# ask TEXT COUNT: send the text, and print so many lines of the answer while the pipe is still open.
ask() {
  local count answer
  printf '%b' "$1" >&"$questions"
  for ((count = $2; count > 0; count--)); do IFS= read -r -t 20 -u "$answers" answer && echo "$answer"; done
}

hang_up() {
  exec {questions}>&-
  status=0
  wait "$partner" || status=$?
  exec {answers}<&-
}
