#!/usr/bin/env bash
# --resolve and --annotate on Debian's kernels and a module of theirs.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

for kernel in 6.12-arm64 6.12-amd64; do
  use_debian $kernel
  run "$REPOSITORY/scripts/compare-frames" --sample 1 "$image"
  expect_status "$kernel: a sample agrees with llvm-symbolizer and objdump" 0

  image=$(debug_module tun)
  mapfile -t sites < <(calls tun_chr_open | cut -d' ' -f1)
  probe -m tun --format=json --resolve "${sites[@]}"
  expect_frames "$kernel: -m takes offsets in .text" "${sites[@]}"
  probe --format=json --resolve "$(frame_at "${sites[1]}")" '[tun]'
  expect_frames "$kernel: a frame names its module" "${sites[1]}"
  probe -m tun --format=json --annotate tun_chr_open
  expect_json "$kernel: a module's instructions" .address "$(instructions tun_chr_open | cut -d' ' -f1)"
  expect_contains "$kernel: its calls are named through relocations" "$(jq -r .target <<<"$out")" sk_alloc
done

use_debian 6.12-amd64
probe -s "$sources" --annotate vfs_read
number=$(line_number fs/read_write.c vfs_read rw_verify_area)
expect_contains "source beside a call" "$out" "fs/read_write.c:$number  ret = rw_verify_area(" "call <rw_verify_area>"

# A large batch builds the index, and a small one then reads it.
# shellcheck source=tests/bench/addresses.bash
source "$REPOSITORY/tests/bench/addresses.bash"
export XDG_CACHE_HOME=$SCRATCH/empty
random_addresses "$image" 20000 >addresses
megabytes() { du -sm "$XDG_CACHE_HOME" | cut -f1; }
mkdir "$XDG_CACHE_HOME"
probe --resolve "$(head -n 1 addresses)"
after_one=$(megabytes)
probe --resolve <addresses
expect_equal "a large batch answers each address" "$(grep -c ^0x <<<"$out")" 20000
building=$(cksum <<<"$status $out")
expect_equal "one address does not build the index, and a large batch does" "$(($(megabytes) > 3 * after_one))" 1
probe --resolve <addresses
expect_equal "the index changes no answer" "$(cksum <<<"$status $out")" "$building"
probe --no-index --resolve <addresses
expect_equal "nor does --no-index" "$(cksum <<<"$status $out")" "$building"
