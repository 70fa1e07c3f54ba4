#!/usr/bin/env bash
# A debuginfod server that stalls or sends the wrong file costs a bounded wait, and never gives a wrong line.
# shellcheck source=tests/cli/debug_lib.bash
source "$(dirname "$0")/../cli/debug_lib.bash"
unset "${!DEBUGINFOD_@}" http_proxy all_proxy ALL_PROXY

build_ledger whole
build_ledger other -O0
objcopy --strip-debug whole app
ID=$(build_id_of whole)
line=deposit:$DEPOSIT_BODY
gcc "$SOURCES/stalling_server.c" -o stalling_server
start ./stalling_server response requests
SERVER=http://127.0.0.1:$started

# serve FILE [BYTES]: promise the whole file, and send this much of it.
serve() {
  local size
  size=$(stat -c %s "$1")
  printf 'HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n' "$size" >response
  head -c "${2:-$size}" "$1" >>response
  forget_downloads
}

# online COMMAND...: as `run`. The server's log then has its requests alone.
online() {
  : >requests
  run env DEBUGINFOD_URLS="$SERVER" DEBUGINFOD_TIMEOUT=1 timeout 60 "$@"
}

: >response
online "$PROBE" -x app -D "$line"
expect_error "a silent server times out" 195 "$ID" "timed out" DEBUGINFOD_TIMEOUT
online "$PROBE" -x app -D "$line"
expect_contains "a time-out is not remembered as a file that the server lacks" "$(<requests)" "$ID/debuginfo"
mkdir -p "$XDG_CACHE_HOME/debuginfod_client/$ID"
touch -d '1 minute ago' "$XDG_CACHE_HOME/debuginfod_client/$ID/executable"
before=$(stat -c %Y "$XDG_CACHE_HOME/debuginfod_client/$ID/executable")
online "$PROBE" -x app -D "$line"
expect_equal "what other tools keep in the cache stays as it is" \
  "$(stat -c %Y "$XDG_CACHE_HOME/debuginfod_client/$ID/executable")" "$before"
forget_downloads
online "$PROBE" -x app -D deposit
expect_out "symbols still work after a time-out" "p:probe_app/deposit $SCRATCH/app:$(symbol_offset whole deposit)"
expect_contains "with a warning, since inlined copies are missed" "$err" "timed out"

events=()
for copy in 1 2 3 4 5 6; do
  gcc -shared -fPIC -Wl,--build-id=0xabcdef0$copy "$SOURCES/plugin.c" -o lib$copy.so
  events+=("p:a/b$copy $SCRATCH/lib$copy.so:$(symbol_offset lib$copy.so plugin_work)")
done
set_uprobes "${events[@]}"
online "$PROBE" -l
expect_equal "-l names the probes of six files from symbols" "$(grep -c '(on plugin_work in' <<<"$out")" 6
expect_equal "and waits for the server once, not once a file" "$(grep ^GET requests | sort -u | wc -l)" 1

serve whole 2000
online "$PROBE" -x app -D "$line"
expect_error "a server that stalls midway times out" 195 "timed out"
forget_downloads
online script -qec "$PROBE -x app -D $line" /dev/null
expect_contains "a terminal shows the progress" "$out" Downloading

serve other
online "$PROBE" -x app -D "$line"
expect_error "a download with another build-id is not used" 195 "$ID" "$(build_id_of other)"

echo '<html>Please log in</html>' >page
serve page
online "$PROBE" -x app -D "$line"
expect_error "a download that is no ELF file is named" 195 "$ID/debuginfo" ELF

serve whole
online "$PROBE" -x app -D "$line"
expect_out "the same server works when it sends the right file" \
  "p:probe_app/deposit_L$DEPOSIT_BODY $SCRATCH/app:$(line_offset whole ledger.c "${marked_line[deposit_body]}")"

# libdebuginfod itself gives up below 100 kB a second. This takes three times the patience.
cp whole whole.debug && truncate -s 1200000 whole.debug
{
  printf 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n' "$(stat -c %s whole.debug)"
  cat whole.debug
  printf '\r\n0\r\n\r\n'
} >response
forget_downloads
touch slow
online "$PROBE" -x app -D "$line"
expect_status "a chunked download goes on while bytes come" 0
