#!/usr/bin/env bash
# A source is quoted only if it is the one that was compiled.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

use_debian 6.12-amd64
first=$(line_number fs/read_write.c vfs_read FMODE_READ)
probe -s "$sources" -L vfs_read
expect_match "the true source is listed" "$err:$out" '^:.*FMODE_CAN_READ'

# expect_no_text NAME SED_SCRIPT
expect_no_text() {
  mkdir -p edited/fs && sed "$2" "$sources/fs/read_write.c" >edited/fs/read_write.c
  probe -s edited -L vfs_read
  expect_match "$1: numbers and a warning" "$status $(numbered) $err" '^0 0 [0-9].*another version'
  expect_lacks "$1: no text" "$out" FMODE
}
expect_no_text "two lines added inside vfs_read" "${first}i\\\\t/* One,\\n\\t   two. */"
expect_no_text "two checks swapped" "$first{N;h;d}; $((first + 3))G"
