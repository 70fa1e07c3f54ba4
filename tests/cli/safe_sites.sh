#!/usr/bin/env bash
# A probe that can kill or hang its target is refused, unless -f asks for it.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

# verdict OPTION...: the reason why -D skips a site, or "kept".
verdict() { { "$PROBE" --format=json "$@" 2>/dev/null || true; } | jq -r 'select(.skipped or .definition) | .skipped // "kept"'; }

g++ -g -O2 -o throws -xc++ - <<<'int check(int n) { if (n > 1) throw n; return 0; } int main(int n, char**) { return check(n); }'
gcc -g -O2 -o switches -xc - <<<$'#include <ucontext.h>\nucontext_t a, b; int main(void) { return swapcontext(&a, &b); }'
for case in "throws main" "switches main" "$(fixture scale) main.main"; do
  read -r program function <<<"$case"
  name=${program##*/}
  set_uprobes
  run "$PROBE" -x "$program" --add "$function%return"
  expect_error "$name: a return probe is refused" 234 "exceptions, goroutines or swapcontext" --trace "risk with -f"
  expect_equal "$name: and nothing is written" "$(uprobes)" ""
  run "$PROBE" -x "$program" -f --add "$function%return"
  expect_match "$name: -f writes it, with a warning" "$(uprobes) $err" '^r:.*Warning: .* It dies if'
done
set_uprobes
"$PROBE" -x throws -f --format=json -D main%return >definitions 2>/dev/null
run "$PROBE" --apply definitions
expect_error "--apply refuses it too" 234 "exceptions, goroutines or swapcontext"
run "$PROBE" -x "$(fixture server-pie)" --add serve%return
expect_match "a plain C program takes one" "$status $(uprobes)" '^0 r:'

aarch64-linux-gnu-gcc -o arm64 "$TESTDATA/sites/arm64.S"
offset=0
while IFS= read -r line; do
  expect_equal "arm64: $(sed 's/^[^\t]*\t//; s/\t.*//' <<<"$line"), at $offset" "$(verdict -x arm64 -D main+$offset)" "${line#*// }"
  offset=$((offset + 4))
done < <(grep $'\t// ' "$TESTDATA/sites/arm64.S")
run "$PROBE" -x arm64 -D main+8
expect_error "the refusal in a sequence says why" 234 "makes the store fail for ever" "risk with -f"
expect_equal "-f overrides it" "$(verdict -x arm64 -f -D main+8)" kept
expect_equal "but not one of the kernel's own" "$(verdict -x arm64 -f -D main+4)" "unsteppable instruction"

# build_kernel COMPILER FLAG...
build_kernel() {
  "$@" -g -mcmodel=kernel -nostdlib -static -fno-pie -o vmlinux "$TESTDATA/sites/branches.c" \
    "-Wl,--build-id,-T,$TESTDATA/kernel/vmlinux.lds,-e,_text,--no-warn-rwx-segments"
}
branch_verdicts() { for offset in 2 4 6; do verdict -k vmlinux -D compare+$offset; done | paste -sd,; }
for compiler in {gcc,'clang -mno-relax-all'}\ -O{0,1,2,s}; do
  read -ra compiler <<<"$compiler"
  build_kernel "${compiler[@]}" '-DJOIN=&&'
  expect_equal "${compiler[*]}: a kernel that misjudges jle and jg gets no probe on them" "$(branch_verdicts)" \
    "signed branch,signed branch,kept"
  build_kernel "${compiler[@]}" '-DJOIN=||'
  expect_equal "${compiler[*]}: one with the fix does" "$(branch_verdicts)" kept,kept,kept
done
build_kernel gcc -O2 '-DJOIN=||' -DOPAQUE
expect_equal "code that cannot be judged is not trusted" "$(branch_verdicts)" "signed branch,signed branch,kept"
expect_equal "-f overrides that" "$(verdict -k vmlinux -f -D compare+2)" kept

build_kernel gcc -O2 '-DJOIN=||'
mkdir split
objcopy --only-keep-debug vmlinux split/vmlinux
run "$PROBE" -k split/vmlinux -D compare+8
expect_error "a debug file without code cannot vouch for a site" 234 "no boot image of its build" "risk with -f"
expect_equal "but a function's entry is safe" "$(verdict -k split/vmlinux -D compare)" kept
objcopy --strip-all "$(fixture vmlinux-gcc-x86_64-5)" split/vmlinuz
expect_equal "the boot image of another build is passed over" "$(verdict -k split/vmlinux -D compare+8)" "no code"
objcopy --strip-all vmlinux split/vmlinuz
expect_equal "its own has the code" "$(verdict -k split/vmlinux -D compare+6),$(verdict -k split/vmlinux -D compare+8)" "kept,long call"
expect_equal "a certain crash cannot be forced" "$(verdict -k split/vmlinux -f -D compare+8)" "long call"
