#!/usr/bin/env bash
# --decode on Debian's kernels, with traces made from their own calls.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

# call_of CALLER CALLEE: sets `call` and `frame`.
call_of() {
  local return
  read -r call return _ < <(calls "$1" | grep " $2\$")
  frame=$(frame_at "$return")
}
decode_lines() { probe --format=json --decode < <(printf '%s\n' "$@"); }

for kernel in 6.1-arm64 6.12-arm64 6.1-amd64 6.12-amd64; do
  use_debian $kernel
  call_of vfs_read rw_verify_area
  heading="CPU: 0 PID: 1 Comm: sh Not tainted $(<"$folder/release") #1"
  decode_lines "$heading" " $frame"
  expect_frames "$kernel: a return address is its call" "$call"
  if [[ -n ${other_heading-} ]]; then
    decode_lines "$other_heading" " $frame"
    expect_match "$kernel: the release of another kernel is refused" "$status $(jq -c .frames <<<"$out") $err" '^234 \[\] .*is from Linux'
  fi
  other_heading=$heading
done

# The exception strikes where a line starts, so that a look-up one byte earlier would show.
use_debian 6.12-arm64
entry=$(frame_at "$(calls el1h_64_sync | tail -n 1 | cut -d' ' -f2)")
instructions vfs_read | cut -d' ' -f1 >starts
struck=$(paste starts <(llvm_frames <starts) | awk -F'\t' 'NR > 8 && $2 != previous && !found++ { print $1 } { previous = $2 }')
decode_lines " $entry" " $(frame_at "$struck")"
expect_json "the frame under an exception entry is exact" "select(.symbol == \"vfs_read\") | $FRAMES" "$(llvm_frames "$struck")"

use_debian 6.12-amd64
cp "$image" vmlinux-bisect
run "$PROBE" -k vmlinux-bisect --format=json --decode - <<<"$heading"$'\n'" $frame"
expect_frames "the release comes from the image, not from its name" "$call"

kernel_frame=$frame
image=$(debug_module tun)
read -r call return _ < <(calls tun_chr_open | sed -n 2p)
frame=$(frame_at "$return")
decode_lines " $frame [tun]" " $frame [tun $(build_id_of "$image")]"
expect_frames "a module's frame, with and without its build-id" "$call" "$call"
expect_json "names the module" .module tun tun
decode_lines " ${frame%/*}/0x9990 [tun]" " $kernel_frame"
expect_json "a module of another build does not discredit the kernel" '.frames | length > 0' false true
expect_match "but fails the command" "$status $err" '^234 .*tun_chr_open.*0x9990'
decode_lines " $frame [tun 0123456789abcdef0123456789abcdef01234567]"
expect_match "and so does its build-id" "$status $err" "^234 .*$(build_id_of "$image")"
probe -m "$(find "$folder/lib" -name 'tun.ko*')" --format=json --decode - <<<" $frame [tun]"
expect_frames "-m gives the module's file" "$call"

use_debian 6.1-amd64
decode_lines "[<0>] $kernel_frame"
expect_match "with no heading, the size tells 6.12 from 6.1" "$status $(jq -c .frames <<<"$out") $err" '^234 \[\] .*another build'
