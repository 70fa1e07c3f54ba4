#!/usr/bin/env bash
# The index is disposable: whatever state it is in, the answers are the same.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "$0")/facts.bash"

use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
INDEX=$XDG_CACHE_HOME/probeline
LINE=${line[inner_body]}
# Between them, the specs use the names, files, symbols, address ranges and refusals.
SPECS=(-q -D above -D "e=kernel.h:$LINE" -D count_boot -D clear_page)
SITES=$({ entries_of above && line_sites kernel.h "$LINE" && symbols_like 'resume|clear_page'; } | sort)

# expect_same NAME [WRAPPER...]
expect_same() {
  run "${@:2}" "$PROBE" "${target[@]}" "${SPECS[@]}"
  expect_equal "$1" "$(addresses_in "$out")" "$SITES"
}
files() { find "$XDG_CACHE_HOME" -type f -printf '%i %s %p\n' | sort; }
rebuild() { rm -rf "$INDEX" && "$PROBE" -q -k "$image" --index; }

expect_sites "--no-index" above "$(entries_of above)" --no-index
expect_equal "writes nothing" "$(files)" ""
expect_same "the first run"
written=$(files)
expect_contains "writes an index under the build-id" "$written" "$INDEX/index-$(build_id_of "$image")"
expect_equal "that only its owner can reach" "$(find "$INDEX" -perm /077)" ""
expect_same "the second run"
expect_equal "writes nothing more" "$(files)" "$written"
rebuild
written=$(files)
expect_same "after --index"
expect_equal "nothing is left to write" "$(files)" "$written"

empty() { : >"$1"; }
halved() { truncate -s $(($(stat -c %s "$1") / 2)) "$1"; }
filled_with_ones() { head -c "$(stat -c %s "$1")" /dev/zero | tr '\0' '\377' | dd of="$1" conv=notrunc status=none; }
changed_at_its_start() { set_bytes "$1" 8 4 0x7fffffff; }
changed_in_its_middle() { set_bytes "$1" $(($(stat -c %s "$1") / 2)) 8 0x0101010101010101; }
a_folder() { rm "$1" && mkdir "$1"; }
a_pipe() { rm "$1" && mkfifo "$1"; }
for damage in empty halved filled_with_ones changed_at_its_start changed_in_its_middle a_folder a_pipe; do
  rebuild
  for file in "$INDEX"/*; do $damage "$file"; done
  expect_same "each file ${damage//_/ }" timeout 20
done

# A file of another format version differs as one of another image does: in the key of its checksums.
rebuild
XDG_CACHE_HOME=$SCRATCH/other "$PROBE" -q -k "$(fixture vmlinux-clang-x86_64-5)" --index
for file in "$INDEX"/*; do cp other/probeline/*."${file##*.}" "$file"; done
expect_same "sound files that were written under another key"

rebuild
chmod o+w "$INDEX"/*
touch -d 2001-01-01 "$INDEX"/*
expect_same "files that another user can write"
expect_equal "are replaced, not used" "$(find "$INDEX" -type f -perm /002 -newermt 2002-01-01)$(find "$INDEX" -name '*.functions' -perm /002)" ""
rm "$INDEX"/*
chmod o+w "$INDEX"
expect_same "a folder that another user can write"
expect_equal "stays empty" "$(files)" ""
rm -r "$INDEX"

expect_same "a cache folder that cannot be made" env XDG_CACHE_HOME="$image/cache"
expect_same "no home" env -u XDG_CACHE_HOME -u HOME
run env XDG_CACHE_HOME="$image/cache" "$PROBE" -k "$image" --index
expect_match "--index says that it could not write" "$status $err" "^[1-9][0-9]* .*$image"

# Permissions do not bind root without these capabilities.
unprivileged=()
((EUID != 0)) || unprivileged=(setpriv --bounding-set "-dac_override,-dac_read_search")
rebuild
chmod -R a-w "$INDEX"
expect_same "a read-only index" "${unprivileged[@]}"
chmod u+w "$INDEX" && rm -f "$INDEX"/* && chmod a-w "$INDEX"
expect_same "a read-only, empty folder" "${unprivileged[@]}"
chmod u+w "$INDEX"

for i in {1..8}; do "$PROBE" -k "$image" "${SPECS[@]}" >"racer$i" & done
wait
expect_equal "eight processes that start with no index" "$(for i in {1..8}; do addresses_in "$(<"racer$i")"; done)" \
  "$(for i in {1..8}; do echo "$SITES"; done)"
expect_same "leave a sound one"

# The two programs have one size, inode, modification time and build-id (or none), with the names swapped.
for build_id in 0x1234abcd none; do
  for order in "first second" "second first"; do
    read -ra names <<<"$order"
    printf 'void %s(void) {}\n' "${names[@]}" main >app.c
    gcc -g -w -Wl,--build-id=$build_id -o built app.c
    cat built >app
    touch -d 2001-01-01 app
    use_program "$SCRATCH/app"
    expect_sites "rebuilt in place, build-id $build_id: $order" first "${address[first]}"
  done
done

# Each index is padded to 400 KiB after it is written, so a bound of 1 MiB has room for two and the newest.
export XDG_CACHE_HOME=$SCRATCH/bounded PROBELINE_CACHE_MIB=1
indexed() { find bounded -name 'index-*' -printf '%f\n' | cut -d- -f2 | sort -u | xargs; }
for id in aaaa0001 aaaa0002 aaaa0003 aaaa0004; do
  gcc -g -shared -Wl,--build-id=0x$id "$TESTDATA/debug/plugin.c" -fPIC -o $id.so
  [[ $id != aaaa0004 ]] || "$PROBE" -x ./aaaa0001.so --index -q
  "$PROBE" -x ./$id.so --index -q
  find bounded -name "index-$id*" ! -name '*.symbols' -delete
  truncate -s 400K bounded/probeline/index-$id*
  touch -d "200${id: -1}-01-01" bounded/probeline/index-$id*
done
expect_equal "the cache drops the index that was used longest ago" "$(indexed)" "aaaa0001 aaaa0003 aaaa0004"
echo mine >bounded/probeline/notes
use_program "$(fixture server-pie)"
PROBELINE_CACHE_MIB=0 expect_sites "with a bound of 0, the answer is the same" serve "${address[serve]}"
expect_equal "and only the index in use and other files stay" "$(indexed) $(<bounded/probeline/notes)" "$(build_id_of "$image") mine"
