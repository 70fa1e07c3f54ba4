#!/usr/bin/env bash
# The search for a program's debug file: its order, what proves a match, and what is left without DWARF.
# shellcheck source=tests/cli/debug_lib.bash
source "$(dirname "$0")/debug_lib.bash"

build_ledger whole
build_ledger other -O0
objcopy --only-keep-debug whole right.debug
objcopy --only-keep-debug other wrong.debug
ID=$(build_id_of whole)
OTHER_ID=$(build_id_of other)
ENTRY=$(symbol_offset whole deposit)
BODY=$(line_offset whole ledger.c "${marked_line[deposit_body]}")
APP=$SCRATCH/bin/app
ROOT=$SCRATCH/root

# install_app PROGRAM DEBUG_FILE: the program stripped, with a link to app.debug, and no debug file anywhere.
install_app() {
  rm -rf bin "$ROOT" "$HOME/.debug"
  mkdir bin "$ROOT"
  cp "$2" app.debug
  objcopy --strip-all --add-gnu-debuglink=app.debug "$1" "$APP"
  rm app.debug
}
probe_app() { run "$PROBE" --debug-dir "$ROOT" -x "$APP" "$@"; }
expect_line_resolves() {
  probe_app -D "deposit:$DEPOSIT_BODY"
  expect_out "$1" "p:probe_app/deposit_L$DEPOSIT_BODY $APP:$BODY"
}

# The order: with a good file in every place, take away the winner each time.
install_app whole right.debug
places=("$(by_build_id "$ROOT" "$ID")" "$ROOT$APP.debug" "$APP.debug" "$SCRATCH/bin/.debug/app.debug"
  "$HOME/.debug/.build-id/${ID:0:2}/${ID:2}/debug")
for path in "${places[@]}"; do place right.debug "$path"; done
run "$PROBE" --debug-dir "$ROOT" -x whole --find-debug
expect_out "the file itself comes first" "$SCRATCH/whole"
for path in "${places[@]}"; do
  shown=${path//$SCRATCH/} shown=${shown/${ID:0:2}\/${ID:2}/xx/rest}
  probe_app --find-debug
  expect_out "next comes $shown" "$path"
  expect_line_resolves "a line resolves from $shown"
  cp wrong.debug "$path"
done

# Now each place holds another build's file, and the index still remembers the right one.
probe_app -D "deposit:$DEPOSIT_BODY"
expect_error "a file with another build-id is never used, and the failure names both ids" 195 "$ID" "$OTHER_ID"
probe_app --find-debug -v
for path in "${places[@]}"; do reasons+=("$path: has another build-id, $OTHER_ID"); done
expect_error "-v says why each candidate was passed over" 195 "$APP: has no DWARF" "${reasons[@]}"

install_app whole right.debug
probe_app --find-debug
expect_error "a failure names the build-id and the package" 195 "$ID" -dbgsym -debuginfo
probe_app --find-debug -v
expect_contains "-v names the places that are empty, and debuginfod" "$err" "${places[0]}: no such file" DEBUGINFOD_URLS

place right.debug "$(by_build_id first "$ID")"
place right.debug "$(by_build_id second "$ID")"
run "$PROBE" --debug-dir "$SCRATCH/second" --debug-dir "$SCRATCH/first" -x "$APP" --find-debug --format=json
expect_equal "debug roots are tried as given" "$(jq -r .path <<<"$out")" "$(by_build_id "$SCRATCH/second" "$ID")"

# Each of these comes before a good file, which must still be reached.
cp right.debug bin/app.debug
obstacle=$(by_build_id "$ROOT" "$ID")
while IFS=: read -r name make; do
  rm -rf "$obstacle"
  eval "$make \"\$obstacle\""
  run timeout 10 "$PROBE" --debug-dir "$ROOT" -x "$APP" --find-debug
  expect_out "the search goes on past $name" "$APP.debug"
done <<'CASES'
an empty file:touch
a text file:echo 404 >
half a debug file:head -c 3000 right.debug >
a folder:mkdir
a named pipe:mkfifo
a dangling link:ln -s nowhere
a copy of the stripped program:cp "$APP"
CASES
rm "$obstacle"

mkdir elsewhere && ln -s "$APP" elsewhere/link
run "$PROBE" -x elsewhere/link --find-debug
expect_out "the debuglink is followed from the real file, not from a symbolic link to it" "$APP.debug"

echo more >>bin/app.debug
expect_line_resolves "a matching build-id settles it, although the CRC is wrong"

install_app whole wrong.debug
cp wrong.debug bin/app.debug
probe_app --find-debug
expect_error "a matching CRC does not excuse another build-id" 195 "$OTHER_ID"

build_ledger anonymous -Wl,--build-id=none
objcopy --only-keep-debug anonymous anonymous.debug
install_app anonymous anonymous.debug
cp anonymous.debug bin/app.debug
expect_line_resolves "without a build-id, a matching CRC settles it"
echo more >>bin/app.debug
probe_app -D "deposit:$DEPOSIT_BODY"
expect_error "without a build-id, a wrong CRC is refused" 195 CRC "$APP.debug"

install_app whole right.debug
cp whole cached
if perf buildid-cache --add cached 2>/dev/null; then
  rm cached
  expect_line_resolves "a copy that perf buildid-cache made is found"
else
  skip "a copy that perf buildid-cache made is found" "perf does not run here"
fi

# --symfs: a copy of another machine's files. The definition is for that machine.
install_app whole right.debug
place "$APP" sysroot/opt/bin/app
ln -s /opt/bin/app sysroot/opt/current
for path in "$(by_build_id sysroot/usr/lib/debug "$ID")" sysroot/usr/lib/debug/opt/bin/app.debug sysroot/opt/bin/.debug/app.debug; do
  place right.debug "$path"
  run "$PROBE" --symfs sysroot -x /opt/bin/app -D "deposit:$DEPOSIT_BODY"
  expect_out "--symfs finds ${path/${ID:0:2}\/${ID:2}/xx/rest}" "p:probe_app/deposit_L$DEPOSIT_BODY /opt/bin/app:$BODY"
  rm "$path"
done
place right.debug "$(by_build_id sysroot/usr/lib/debug "$ID")"
run "$PROBE" --symfs "$SCRATCH/sysroot/" -x /opt/current -D deposit
expect_out "--symfs keeps an absolute link inside the root" "p:probe_app/deposit /opt/bin/app:$ENTRY"
set_uprobes "p:a/b /opt/bin/app:$BODY"
run "$PROBE" --symfs sysroot -l
expect_match "-l looks under --symfs" "$out" "\(on deposit:\+$DEPOSIT_BODY@(.*/)?ledger.c in /opt/bin/app\)"

# expect_symbols_work NAME: entries, returns and -l, with no DWARF.
expect_symbols_work() {
  probe_app -D deposit -D deposit%return
  expect_out "$1: entry and return" "p:probe_app/deposit $APP:$ENTRY" "r:probe_app/deposit__return $APP:$ENTRY"
  set_uprobes "p:a/entry $APP:$ENTRY" "p:a/inside $APP:$BODY" "r:a/return $APP:$ENTRY"
  run "$PROBE" -l --format=json
  expect_equal "$1: -l names them" "$(jq -r .point <<<"$out" | xargs)" "deposit deposit+$((BODY - ENTRY)) deposit%return"
  probe_app -D "deposit:$DEPOSIT_BODY"
  expect_error "$1: a line needs DWARF" 195 "$ID"
  probe_app -D 'deposit amount'
  expect_error "$1: a variable needs DWARF" 195 "$ID"
}

objcopy --strip-debug whole "$APP"
expect_symbols_work "symbols alone"

# Fedora's order: the link first, then MiniDebugInfo.
install_app whole right.debug
objcopy --strip-all --keep-symbol=deposit --keep-symbol=tally right.debug mini
xz mini
objcopy --add-section .gnu_debugdata=mini.xz "$APP"
expect_symbols_work MiniDebugInfo
cp right.debug bin/app.debug
expect_line_resolves "a debug file comes before MiniDebugInfo"

install_app whole right.debug
probe_app -D deposit
expect_error "without symbols either, the failure names the build-id" 254 deposit "$ID"
head -c 100 mini.xz >cut.xz
objcopy --add-section .gnu_debugdata=cut.xz "$APP"
probe_app -D deposit
expect_error "damaged MiniDebugInfo is named" 254 .gnu_debugdata

# Debian's own packages, with no option.
libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
libc_id=$(build_id_of "$libc")
libc_debug=/usr/lib/debug/.build-id/${libc_id:0:2}/${libc_id:2}.debug
place "$libc" "bare$libc"
run "$PROBE" --symfs bare -x "$libc" --find-debug
expect_error "the C library's failure names libc6-dbg" 195 "$libc_id" libc6-dbg
if [[ -f $libc_debug ]]; then
  run "$PROBE" -x libc --find-debug
  expect_out "libc6-dbg is found" "$libc_debug"
  address=0x$(nm "$libc_debug" | awk '$3 == "_int_malloc" { print $1 }')
  run "$PROBE" -x libc -D '_int_malloc bytes'
  expect_out "libc6-dbg gives a static function and its second parameter" \
    "p:probe_libc/_int_malloc $libc:$(file_offset "$libc" "$address") bytes=%si:x64"
  set_uprobes "p:a/b $libc:$(file_offset "$libc" "$address")"
  run "$PROBE" -l
  expect_match "libc6-dbg names the file in -l" "$out" "\(on _int_malloc@(.*/)?malloc.c in $libc\)"
else
  skip "libc6-dbg is found" "it is not installed"
fi
