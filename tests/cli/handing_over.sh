#!/usr/bin/env bash
# What goes into a ticket: pages, tracefiles and redacted answers, from recordings and a log.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

report() { run "$PROBE" --report "$TESTDATA/recordings/$1.rec" "${@:2}"; }
SECRETS='ffff[89][0-9a-f]{11}|1844[0-9]{16}|127\.0\.0\.1|0\.0\.0\.0|/data/'

check_pages() {
  report v4-cause --format=html
  expect_match "a page starts with the reason" "$status $out" '^0 <!DOCTYPE html>.*<main>.<h2>The port is held by server/160'
  expect_match "and has each call of the chain, and the messages" "$out" '<summary>inet_csk_get_port\(.*1 matching call.*</html>$'
  expect_equal "it loads and runs nothing" "$(grep -ciE '<script|<link|<img|src=|href=|url\(' <<<"$out" || true)" 0
  report v4-waits --format=html
  expect_match "a slow call has a time line" "$out" '<figure>.*557 ms: holder/176.*555 ms: a timer'
  report v4-stuck --format=html
  expect_match "so have stuck tasks" "$out" '<figure>.*stuck/171 waits for server/160'
  printf '%s\n' 'sh: page allocation failure: order:1, <script>alert(1)</script> & more' 'CPU: 0 PID: 1 Comm: <b>init' 'Call Trace:' ' read_file+0x4' >log
  run "$PROBE" -k "$(fixture vmlinux-gcc-x86_64-5)" --explain log --format=html
  expect_contains "text from a log stays text" "$out" '&#60;script&#62;alert(1)&#60;/script&#62; &#38; more'
  expect_equal "everywhere" "$(grep -c '<script\|<b>' <<<"$out" || true)" 0
  run "$PROBE" --report missing.rec --format=html
  expect_match "a page says that it is not whole" "$status $out" '^[12].. .*missing.rec.*</html>$'
  run "$PROBE" -F --format=html
  expect_error "other actions have no page" 129 '--format=html goes with'
}

check_redaction() {
  local name format
  for name in v4-cause v4-waits v4-stuck v1-why v1-steps; do
    for format in text json html; do
      report $name --long --format=$format
      grep -qE "$SECRETS" <<<"$out" || fail "$name has something to hide as $format" "$out" "a match for $SECRETS"
      report $name --long --format=$format --redact
      expect_equal "$name is redacted as $format" "$status $(grep -oE "$SECRETS" <<<"$out" || true)" '0 '
    done
  done
  report v4-cause --redact --format=json
  expect_equal "the answer stays" "$(jq -c '[.returned_text, .parties[0].comm, .chain[-1].path[-1].file, .args.fd]' <<<"$out")" \
    '["-EADDRINUSE","server","net/ipv4/inet_connection_sock.c",3]'
}

check_tracefile() {
  report v4-cover --format=json
  local expected
  expected=$(jq -r 'select(.count != null) | "DA:\(.line),\(.count)"' <<<"$out")
  report v4-cover --format=lcov
  expect_lines "a tracefile has the counts that are known" "$(grep ^DA: <<<"$out")" "$expected"
  expect_match "in a record for their file" "$out" $'^TN:\nSF:fs/read_write.c\n.*\nend_of_record$'
  report v4-cause --format=lcov
  expect_error "only coverage makes one" 234 'takes a recording of --cover'
}

check_options() {
  run "$PROBE" --why openat --max-overhead 0
  expect_error "a bound is above 0" 129 'percentage of one CPU'
  run "$PROBE" --why openat --record-size 1M
  expect_error "a size is that of a recording" 129 '--record-size goes with --record'
  run "$PROBE" --why openat --record r --record-size 3
  expect_error "and has room for something" 129 '16K or more'
}

check_pages
check_redaction
check_tracefile
check_options
