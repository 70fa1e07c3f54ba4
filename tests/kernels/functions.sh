#!/usr/bin/env bash
# The names that -F prints are the image's, and each is a spec that resolves. A kernel's are sampled.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

# expect_sample_resolves NAME STEP: every STEP-th name, and more of the odd ones, has a site, though it may be skipped.
expect_sample_resolves() {
  probe -F '*'
  awk -v step="$2" 'NR % step == 0 || (/[^A-Za-z0-9_]/ && ++odd % int(step / 10 + 1) == 0)' <<<"$out" >sample
  define_each <sample
  # One spec with no site left keeps back the definitions of the rest, so those are asked for again.
  jq -r 'select(.skipped).spec' <<<"$out" | sort -u >skipped
  sort sample | comm -23 - skipped >rest
  define_each <rest
  [[ -s rest ]]
  expect_equal "$1: each sampled name resolves" "$status $(jq -r .spec <<<"$out" | sort -u | comm -3 - rest)" "0 "
}

for kernel in 6.12-amd64 6.1-amd64 6.12-arm64 6.1-arm64; do
  use_debian $kernel
  probe -F 'vfs_*'
  expect_out "$kernel: -F has the function symbols" \
    "$(readelf -sW "$image" | awk '$4 == "FUNC" && $8 ~ /^vfs_/ { print $8 }' | sort -u)"
  expect_sample_resolves $kernel 200
done

use_debian 6.12-amd64
target+=(-m tun)
expect_sample_resolves tun 1
target=(-x libc)
expect_sample_resolves libc 20
target=(-x libstdc++)
expect_sample_resolves libstdc++ 40
