#!/usr/bin/env bash
# Downloads from Debian's debuginfod server.
# That server listens on every address, so the suite runs in a network namespace that has only the loopback.
if [[ ${1:-} != isolated ]]; then
  unshare --map-root-user --net true 2>/dev/null && exec unshare --map-root-user --net bash "$0" isolated
  echo "skip - debuginfod: a real server: unshare is not permitted"
  exit
fi
# shellcheck source=tests/cli/debug_lib.bash
source "$(dirname "$0")/../cli/debug_lib.bash"
busybox ip link set lo up
unset "${!DEBUGINFOD_@}" http_proxy all_proxy ALL_PROXY
SERVER=http://127.0.0.1:8002

# The build machine is a mount namespace: only the server sees the sources where the DWARF says they are.
mkdir served sources work bin
cp "$SOURCES"/{ledger.[ch],main.c} work
(cd work && gcc -g -O2 ledger.c main.c -o ../whole && gcc -g -O1 ledger.c main.c -o ../shared && gcc -g -O0 ledger.c main.c -o ../twin)
gcc -g -Os work/{ledger,main}.c -o unknown
gcc -g "$SOURCES/holder.c" -o holder
gcc -g -O1 -shared -fPIC "$SOURCES/plugin.c" -o libplugin.so
mv work/* sources
BODY=$(line_offset whole ledger.c "${marked_line[deposit_body]}")
SHARED_BODY=$(line_offset shared ledger.c "${marked_line[deposit_body]}")
ID=$(build_id_of whole)
dwz -m served/common.debug -M /nowhere/.dwz/common.debug shared twin
for program in whole shared libplugin.so; do objcopy --only-keep-debug $program served/$program.debug; done
for program in whole shared unknown libplugin.so; do objcopy --strip-all $program bin/$program; done

unshare --mount sh -c 'mount --bind sources work && exec debuginfod -p 8002 -d :memory: -F served' >server.log 2>&1 &
on_exit "kill -KILL $! && wait $! 2>/dev/null"
for path in served/*; do
  for ((tries = 0; tries < 300; tries++)); do
    ! curl -sf -o /dev/null "$SERVER/buildid/$(build_id_of "$path")/debuginfo" || break
    sleep 0.1
  done
done

online() { run env DEBUGINFOD_URLS=$SERVER "$PROBE" "$@"; }
line=deposit:$DEPOSIT_BODY
definition="p:probe_whole/deposit_L$DEPOSIT_BODY $SCRATCH/bin/whole:$BODY"

run "$PROBE" -x bin/whole -D "$line"
expect_error "without DEBUGINFOD_URLS, the failure suggests it" 195 "$ID" DEBUGINFOD_URLS
online -x bin/whole -D "$line"
expect_out "a line resolves from a downloaded file" "$definition"
expect_equal "no progress is shown off a terminal" "$err" ""
online -x bin/whole --find-debug
expect_out "the file is in the cache that gdb shares" "$XDG_CACHE_HOME/debuginfod_client/$ID/debuginfo"
expect_equal "it is the served file" "$(cksum <"$out")" "$(cksum <served/whole.debug)"

run "$PROBE" -x whole -L deposit
expect_lacks "the source is not on this side" "$out$err" 'record(amount)'
online -x bin/whole -L deposit
expect_match "-L downloads the source" "$out" " $DEPOSIT_BODY +record\(amount\);"
online -x whole -L note
expect_contains "-L downloads a header, for a program with its own DWARF" "$out" 'last_seen = value;'
online -x bin/whole -D 'lazy=deposit;*record(amount)*'
expect_out "a lazy pattern downloads the source" "p:probe_whole/lazy $SCRATCH/bin/whole:$BODY"

forget_downloads
set_uprobes "p:a/b $SCRATCH/bin/whole:$BODY"
online -l
expect_contains "-l downloads too" "$out" "(on deposit:+$DEPOSIT_BODY@"

online -x bin/shared -D "$line" -D 'deposit account->balance'
expect_out "the dwz file is downloaded too" "p:probe_shared/deposit_L$DEPOSIT_BODY $SCRATCH/bin/shared:$SHARED_BODY" \
  "p:probe_shared/deposit $SCRATCH/bin/shared:$(symbol_offset shared deposit) balance=+8(%di):s64"

start ./holder load "$SCRATCH/bin/libplugin.so"
online -p "$started" -D "plugin_work:$PLUGIN_BODY"
expect_out "-p downloads for a mapped library" \
  "p:probe_libplugin/plugin_work_L$PLUGIN_BODY $SCRATCH/bin/libplugin.so:$(line_offset libplugin.so plugin.c "${marked_line[plugin_body]}")"

online -x bin/unknown -D "$line"
expect_error "a build that the server lacks" 195 "$(build_id_of unknown)" "no server has it"

forget_downloads
place served/whole.debug "$(by_build_id root "$ID")"
online --debug-dir "$SCRATCH/root" -x bin/whole --find-debug
expect_out "a local file comes first" "$(by_build_id "$SCRATCH/root" "$ID")"
expect_lacks "and nothing is downloaded then" "$(find "$XDG_CACHE_HOME")" "$ID/debuginfo"

objcopy --strip-all --keep-symbol=deposit served/whole.debug mini && xz mini
objcopy --add-section .gnu_debugdata=mini.xz bin/whole
online -x bin/whole -D "$line"
expect_out "the server comes before MiniDebugInfo" "$definition"

forget_downloads
run env DEBUGINFOD_URLS="http://127.0.0.1:8003 $SERVER" "$PROBE" -x bin/whole -D "$line"
expect_out "one server of two is down" "$definition"
forget_downloads
run env DEBUGINFOD_URLS=http://127.0.0.1:8003 "$PROBE" -x bin/whole -D "$line"
expect_error "the only server is down" 195 "$ID" debuginfod refused
online -x bin/whole -D "$line"
expect_out "that failure is not remembered" "$definition"
