# shellcheck shell=bash disable=SC2154,SC2016
# No action changes what a program does: not one that switches, unwinds or moves its stacks, and not a copy beside it.
# The programs count their own returns.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

scenes=(contexts jumps throws signals)

prepare() {
  local sources=$repository/testdata/stress
  gcc -g -O2 -shared -fPIC -o librelay.so "$sources/relay.c"
  g++ -g -O2 -o scenes "$sources/scenes.cc" -L. -lrelay -Wl,-rpath,"$PWD"
  GOCACHE=$PWD/cache go build -o growing "$sources/growing.go"
  rm -r cache
  check_match "the step and the relay end in tail calls" \
    "$(objdump -d --disassemble=contexts_step scenes) $(objdump -d --disassemble=relay librelay.so)" \
    'jmp .*<contexts_leaf>.*jmp +\*%r'
  for scene in "${scenes[@]}"; do ./scenes "$scene" >"$scene.usual"; done
  ./growing >growing.usual
  # One CPU. With two, QEMU now and then runs its stale translation of a slot that the kernel has just given another
  # probed instruction, which a processor never does.
  allow_seconds 120
}

command_of() { if [[ $1 == growing ]]; then echo ./growing; else echo ./scenes "$1"; fi; }
seen() { sed -n 's/^\([0-9]*\) [a-z ]*, 0 lost.*/\1/p' <<<"$err"; }

# under SCENE PROBE_ARGUMENT...: run the scene as the command of a trace. It must end as it does alone.
under() {
  local command
  read -ra command < <(command_of "$1")
  attempt probe "${@:2}" -- "${command[@]}"
  check_equal "$1 is unharmed by ${*:4}" "$status $(grep ^sum <<<"$out")" "0 $(<"$1.usual")"
}

# test_step SCENE PROGRAM FUNCTION
test_step() {
  local returns
  returns=$(cut -d' ' -f4 "$1.usual")
  under "$1" -x "$2" --time "$3"
  check_equal "$1: --time counts each return" "$(seen)" "$returns"
  under "$1" -x "$2" --trace "$3%return \$retval"
  check_equal "$1: %return has each return" "$(seen)" "$returns"
  under "$1" -x "$2" --why "$3"
  check_match "$1: --why has its errors" "$out" '= -E(NOENT|INVAL)'
}

# Where the relay returns to cannot be known ahead.
test_relay() {
  under "$1" -x ./librelay.so --time relay
  check_at_least "$1: the relay's callers are learned" "$(seen)" 5
  check_match "$1: and the calls before that are owned up to" "$err" 'The end of [0-9]+ calls? of relay was not seen'
  under "$1" -x ./librelay.so --trace 'relay%return $retval'
  under "$1" -x ./librelay.so --why relay
}

test_everybody() {
  local action
  for action in --time=relay --trace=relay%return --why=relay; do
    attempt probe -x ./librelay.so "$action" --duration 2
    check_match "$action sees processes that were there before" "$status $(seen)" '^0 [1-9]'
  done
  attempt probe -x ./growing --time main.grow --duration 1
  check_match "and so does a trace of a Go program" "$status $(seen)" '^0 [1-9]'
}

run() {
  local scene command
  local -A beside
  for scene in "${scenes[@]}" growing; do
    read -ra command < <(command_of "$scene")
    "${command[@]}" beside >"$scene.beside" &
    beside[$scene]=$!
  done
  for scene in "${scenes[@]}"; do
    test_step "$scene" ./scenes "${scene}_step"
    test_relay "$scene"
  done
  test_step growing ./growing main.grow
  ./scenes jumps beside >/dev/null &
  sleep 0.5 && kill -STOP $!
  attempt probe -p $! --trace jumps_step --trace relay%return --duration 2
  kill -KILL $!
  check_equal "with a command or -p, the copies beside it get no probe" "$status $(ls probed 2>/dev/null)" "0 "
  test_everybody
  check_equal "without either they do" "$(ls probed 2>&1)" probed
  touch stop
  for scene in "${!beside[@]}"; do
    wait "${beside[$scene]}" && status=0 || status=$?
    check_equal "the copy of $scene beside them all ends as usual" "$status $(<"$scene.beside")" "0 $(<"$scene.usual")"
  done
}
