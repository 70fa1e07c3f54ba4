#!/usr/bin/env bash
# C++ and Rust names in specs and points.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_program "$(fixture overloads)"
F_INT=${address[_ZN1n1W1fEi]}
for spec in n::W::f W::f n::W::f%return; do expect_sites "$spec is both overloads" $spec "$(symbols_like '_ZN1n1W1fE.')"; done
expect_contains "and the note tells them apart" "$err" "n::W::f(int)" "n::W::f(double)"
for spec in 'n::W::f(int)' '"n::W::f(int)"' 'n::W::f(int)@overloads.cc' _ZN1n1W1fEi; do
  expect_sites "$spec is one" "$spec" "$F_INT"
done
expect_sites "a line of one overload" 'n::W::f(int):+1' "$(line_sites overloads.cc "${line[f_int_body]}")"
expect_sites "each instance of a template" n::twice "$(symbols_like '_ZN1n5twice.*')"
expect_sites "one instance" 'n::twice<long>' "$(symbols_like '_ZN1n5twiceIl.*')"
for spec in '"n::W::operator+"' 'n::W::operator\+'; do expect_sites "$spec" "$spec" "${address[_ZNK1n1WplEi]}"; done
expect_sites "a glob" 'n::W::*' "$(symbols_like '_ZNK?1n1W.*')"
probe -D n::W::g
expect_error "a method that does not exist" 237 n::W::f

probe -a 'n::W::f(int)'
expect_equal "the event's name is an identifier" "$(uprobes)" "p:probe_overloads/n_W_f_int $image:$(file_offset "$image" "$F_INT")"
run "$PROBE" -l
expect_match "-l demangles" "$(points)" "^n::W::f.*@programs/overloads.cc in $image\$"
point=$(points)
probe -D "${point% in *}"
expect_contains "and its point is a spec" "$out" ":$(file_offset "$image" "$F_INT")"

if [[ ! -x /usr/bin/rustc ]]; then
  skip Rust "there is no rustc"
  exit
fi
use_program "$(fixture shapes)"
for spec in shapes::geometry::area geometry::area area; do
  expect_sites "Rust: $spec, without the hash" $spec "$(symbols_like '_ZN6shapes8geometry4area.*')"
done
expect_sites "Rust: a line" geometry::area:+1 "$(line_sites shapes.rs "${line[area_body]}")"
set_uprobes
probe -a "shapes.rs:${line[area_body]}"
run "$PROBE" -l
expect_equal "Rust: -l" "$(points | sort -u)" "shapes::geometry::area:+1@programs/shapes.rs in $image"
