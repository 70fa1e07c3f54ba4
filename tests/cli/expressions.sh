#!/usr/bin/env bash
# Constant expressions have the values that the C compiler gives them, and bad ones are refused.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

image=$(fixture folded) target=(-x "$image")
expressions=('(~0x80000000)' '(0xffffffff+1)' '(1UL<<40)' '(-7/2)' '(-7%4)' '(-8>>1)' '((unsigned)1-10)' '((char)200)' '((short)70000)'
  '(2147483648-1)' '(3|4&6^1)' '(1+2*3<<1)' '(-1/2U)')
{
  echo '#include <stdio.h>' && echo 'int main(void) {'
  printf 'printf("%%lld\\n", (long long)%s);\n' "${expressions[@]}"
  echo '}'
} | gcc -w -xc -o witness -
probe -D "main $(printf '(long)%s ' "${expressions[@]}")"
expect_equal "as gcc has them" "$(grep -oP '=\\\K-?\d+' <<<"$out")" "$(./witness)"

probe -D 'main (1<<40)'
expect_error "a shift that is too far" 234 1UL
probe -D "main count$(printf '%%3%.0s' {1..20})"
expect_error "a chain that would grow without end" 234 "too long a computation"
probe -D 'main ((struct nothing *)words)->x'
expect_error "an unknown type" 234 "no type called struct nothing"
probe -D 'main strlen(words[0])'
expect_error "a call" 234 "a probe calls nothing"
