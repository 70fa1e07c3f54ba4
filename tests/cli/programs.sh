#!/usr/bin/env bash
# Uprobes in C programs and libraries, with the inputs on which perf fails.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

# expect_listed NAME SPEC POINT: add it, and -l shows this point for each site.
expect_listed() {
  set_uprobes
  probe -a "e=$2"
  run "$PROBE" -l
  expect_equal "$1" "$(points | sort -u)" "$3 in $image"
}

COLD=serve:+$(below serve_cold serve) PUTS=serve:+$(below serve_puts serve)
for build in pie fixed O0 clang split; do
  use_program "$(fixture server-$build)"
  expect_sites "$build: a function with a cold branch" serve "${address[serve]}"
  expect_sites "$build: its cold line" "$COLD" "$(line_sites server.c "${line[serve_cold]}")"
  expect_sites "$build: a line of its inlined helper" log_request:+1 "$(line_sites server.c "${line[log_body]}")"
  # llvm-dwarfdump does not follow a skeleton unit, but splitting changes no code.
  [[ $build != split ]] || read_image "$(fixture server-pie)"
  entries=$(entries_of log_request)
  use_program "$(fixture server-$build)"
  expect_sites "$build: the helper" log_request "$entries"
  expect_listed "$build: -l shows a return probe" serve%return serve%return@programs/server.c
  expect_listed "$build: -l shows a cold line" "$COLD" "$COLD@programs/server.c"
done

use_program "$(fixture server-pie)"
SERVE=$(symbol_offset "$image" serve)
set_uprobes "p:other/tool $image:$(printf '0x%016x' "$(line_offset "$image" server.c "${line[serve_puts]}")")" \
  "p:other/unknown /no/such/file:0x0000000000001000" "p:other/vast $image:0x0000000010000000"
run "$PROBE" -l
expect_out "-l reads the kernel's padded offsets, and shows the rest as it is" \
  "  other:tool           (on $PUTS@programs/server.c in $image)" \
  "  other:unknown        (on /no/such/file:0x0000000000001000)" \
  "  other:vast           (on $image:0x0000000010000000)"
probe -D "$SERVE"
expect_out "an address is a file offset" "p:probe_server/abs_${SERVE#0x} $image:$SERVE"

mkdir bin
cp "$image" bin/my-app.v2
ln -s bin/my-app.v2 link
run env PATH="$SCRATCH/bin:$PATH" "$PROBE" -x my-app.v2 -D serve
expect_out "a program in \$PATH; its group ends at the first odd character" "p:probe_my/serve $SCRATCH/bin/my-app.v2:$SERVE"
run "$PROBE" -x ./link -D serve
expect_contains "a link is followed" "$out" " $SCRATCH/bin/my-app.v2:$SERVE"
run "$PROBE" -x no-such-program -D main
expect_error "a program that is nowhere" 254 no-such-program PATH
run "$PROBE" -x ./bin -D main
expect_lacks "a folder is not called missing" "$err" "no such file"

libc=$(realpath "$(ldd "$image" | awk '/libc\.so/ { print $3 }')")
run "$PROBE" -x libc -D getpid
expect_out "a library by its short name" \
  "p:probe_libc/getpid $libc:$(file_offset "$libc" "0x$(nm -D "$libc" | awk '$3 ~ /^getpid@/ { print $1 }')")"

strip -g -o no_dwarf "$image"
run "$PROBE" -x ./no_dwarf -D serve
expect_out "without DWARF, a symbol" "p:probe_no_dwarf/serve $SCRATCH/no_dwarf:$SERVE"
run "$PROBE" -x ./no_dwarf -D serve:+1
expect_error "but no line" 195 "file has no debug information" -g

use_program "$(fixture lto)"
expect_sites "LTO: both static helpers" helper "$(symbols_like 'helper(\\..*)?')"
expect_contains "LTO: and how to pick one" "$err" helper@programs/lto_first.c helper@programs/lto_second.c
expect_sites "LTO: one of them" helper@lto_second.c "$(line_sites lto_second.c 1)"

use_program "$(fixture discarded)"
set_uprobes "p:t/e $image:$(line_offset "$image" discarded.c "${line[main_second]}")"
run "$PROBE" -l --format=json
expect_json "discarded code does not claim live code" '[.point, .frames[].function]' \
  "[\"main:+$(below main_second main)@programs/discarded.c\",\"main\"]"
probe -D unused
expect_match "a discarded function is refused as that" "$status ${err//$image/}" '^237 .*(discarded|dropped)'
expect_lacks "and is not its own suggestion" "$err" "mean unused"
probe -D discarded.c:2
expect_error "and so is its line" 237 "not found"

use_program "$(fixture libversions.so)"
expect_sites "both versions of a symbol" f "$(symbols_like 'f@.*')"
expect_contains "are named" "$err" f@V1 f@@V2
for spec in f@V1 'f\@V1' '"f@V1"'; do expect_sites "the old version as $spec" "$spec" "${address[old_f]}"; done
expect_sites "the default version" f@@V2 "${address[new_f]}"
expect_sites "an indirect function" sum "${address[pick_sum]}"
expect_contains "draws a warning" "$err" "indirect function"

aarch64-linux-gnu-gcc -O2 -g -o arm64 "$TESTDATA/programs/server.c"
use_program "$SCRATCH/arm64"
expect_sites "an arm64 program" "$PUTS" "$(line_sites server.c "${line[serve_puts]}")"

# The kernel ignores a uprobe on the first, and would run the second as a conditional jump.
gcc -o unsteppable -xassembler - <<'ASSEMBLY'
.globl main
.type main, @function
main: lock incl (%rdi)
vmovdqu %xmm0, (%rdi)
ret
.size main, . - main
.section .note.GNU-stack, ""
ASSEMBLY
for offset in 0 3; do
  run "$PROBE" -x unsteppable -D main+$offset
  expect_error "an instruction that takes no uprobe, at $offset" 234 "unsteppable"
done
run "$PROBE" -x unsteppable -D main+7
expect_status "and the one behind them" 0
