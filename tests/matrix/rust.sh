#!/usr/bin/env bash
# Rust's DWARF and mangled names give the points that its source has.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

# Debian's compiler: rustup's proxy does not run under the suite's own $HOME.
rustc=/usr/bin/rustc
[[ -x $rustc ]] || { skip Rust "rustc is not installed" && exit; }
cp "$TESTDATA/debug/ledger.rs" .
declare -A line
read_markers line ledger.rs
body=${line[deposit_body]}
below=$((body - line[deposit]))

for variant in 0:legacy 2:legacy 2:v0; do
  name="opt-level ${variant%:*}, ${variant#*:} mangling"
  # Only a nightly compiler lets the default be named.
  [[ $variant == *v0 ]] && mangling=(-C symbol-mangling-version=v0) || mangling=()
  $rustc -g -C prefer-dynamic -C "opt-level=${variant%:*}" "${mangling[@]}" ledger.rs -o app
  entry=$(symbol_offset app "$(nm app | grep -o '_[ZR].*6ledger7deposit.*')")
  statement=$(line_offset app ledger.rs "$body")

  for function in deposit ledger::deposit; do
    run "$PROBE" -x app -D "$function"
    expect_equal "$name: the entry of $function" "${out##*:}" "$entry"
  done
  for spec in "ledger::deposit:$below" "ledger.rs:$body"; do
    run "$PROBE" -x app -D "$spec"
    expect_contains "$name: $spec" "$out"$'\n' ":$statement"$'\n'
  done
  set_uprobes "p:a/entry $SCRATCH/app:$entry" "p:a/line $SCRATCH/app:$statement"
  run "$PROBE" -l --format=json
  expect_equal "$name: points" "$(jq -r .point <<<"$out" | xargs)" "ledger::deposit@ledger.rs ledger::deposit:+$below@ledger.rs"
  set_uprobes
  [[ $variant == 2:* ]] || continue
  run "$PROBE" -x app -D 'ledger::deposit amount account->balance'
  expect_match "$name: variables" "$out" ' amount=%si:s64 balance=\+0\(%di\):s64$'
done
