#!/usr/bin/env bash
# Chromium shows the pages of --format=html, and genhtml takes the tracefile of --format=lcov.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

source_tree=$("$REPOSITORY/scripts/kernels" 6.12-source)

# look_at PAGE WIDTH light|dark: sets $out to what the browser has made of it, as JSON. The frame runs no script.
look_at() {
  local options=(--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --allow-file-access-from-files "--user-data-dir=$SCRATCH/profile")
  ((EUID != 0)) || options+=(--no-sandbox)
  [[ $3 == light ]] || options+=(--blink-settings=preferredColorScheme=0)
  sed "s/@PAGE@/$1/; s/@WIDTH@/$2/" "$REPOSITORY/tests/viewers/inspector.html" >inspector.html
  run chromium "${options[@]}" --dump-dom "file://$PWD/inspector.html"
  out=$(sed -n 's|.*<output>\(.*\)</output>.*|\1|p' <<<"$out")
}

check_page() {
  local scheme
  for scheme in light dark; do
    look_at "$1.html" 360 $scheme
    expect_equal "$1, $scheme: it fits a phone, is legible, and has only our elements" \
      "$(jq -c '[.overflow, .least_contrast >= 4.5, .is_dark, .foreign]' <<<"$out")" "[0,true,$([[ $scheme == dark ]] && echo true || echo false),[]]"
  done
  expect_match "$1: the answer is at the top" "$(jq -r .top <<<"$out")" "$2"
}

for name in cause waits stuck cover; do
  "$PROBE" --report "$TESTDATA/recordings/v4-$name.rec" --format=html >$name.html 2>/dev/null
done
check_page cause 'The port is held by server'
check_page waits 'flock|holder'
check_page stuck 'held by server'
check_page cover 'lines with code'
printf '%s\n' 'sh: page allocation failure: order:1, <img src=x onerror=alert(1)></p><marquee>' 'CPU: 0 PID: 1 Comm: init' 'Call Trace:' ' read_file+0x4' |
  "$PROBE" -k "$(fixture vmlinux-gcc-x86_64-5)" --explain --format=html >log.html 2>/dev/null
check_page log 'Allocation failure'
expect_contains "the markup of a log is shown as text" "$(<log.html)" '&#60;marquee'

"$PROBE" -s "$source_tree" --report "$TESTDATA/recordings/v4-cover.rec" --format=lcov >cover.info 2>/dev/null
run genhtml -o coverage cover.info
expect_match "genhtml takes a tracefile" "$status $out" "^0 .*\($(sed -n 's/^LH://p' cover.info) of $(sed -n 's/^LF://p' cover.info) lines\)"
