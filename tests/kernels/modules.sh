#!/usr/bin/env bash
# Modules of a kernel that is not running: by name and by path, compressed, with the debug file apart.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

TUN=drivers/net/tun.c

# use_tun KERNEL: sets `module`, and `spec` with its `sites`. Addresses are offsets in the module's .text.
use_tun() {
  use_debian "$1"
  module=$(find "$folder/lib" -name 'tun.ko*')
  spec=tun_set_iff:+$(line_in $TUN tun_set_iff __dev_get_by_name)
  read_image "$(debug_module tun)"
  sites=$(line_sites tun.c "$(line_number $TUN tun_set_iff __dev_get_by_name)")
}

for kernel in 6.1-arm64 6.1-amd64 6.12-arm64 6.12-amd64; do
  use_tun $kernel
  expect_sites "$kernel: by name" "$spec" "$sites" -m tun
  expect_sites "$kernel: by the path of its ${module##*/}" "$spec" "$sites" -m "$module"
  set_kprobes
  probe -m tun "$spec"
  probe -l
  expect_equal "$kernel: added and listed" "$(points | uniq)" "$spec@$TUN in tun"
done

xz -dc "$module" >tun.ko
gzip -k tun.ko
zstd -q tun.ko
cp tun.ko renamed.ko
target=(--debug-dir "$folder/usr/lib/debug" -k "$folder/vmlinux")
for file in tun.ko tun.ko.gz tun.ko.zst; do expect_sites "a copy as $file" "$spec" "$sites" -m "./$file"; done
expect_sites "the debug file itself" "$spec" "$sites" -m "$image"
probe -m ./renamed.ko -D tun_net_xmit
expect_out "the module's name comes from inside the file" "p:probe/tun_net_xmit tun:tun_net_xmit+0"
head -c 5000 "$module" >cut.ko.xz
probe -m ./cut.ko.xz -D tun_net_xmit
expect_match "a cut archive" "$status $err" '^(1[6-9]|2[0-9])[0-9] .*cut\.ko\.xz'
probe -m no_such_module -D f
expect_error "an unknown module" 254 no_such_module

probe -m tun -D tun_init
expect_out "a function of .init.text" "p:probe/tun_init tun:tun_init+0"
expect_point "is not listed as the one at its offset in .text" "p:t/e tun:tun_init" "tun_init@$TUN in tun"

probe -m tun --format=json --resolve __pfx_tun_get_size
expect_json "the padding before a function has no line, least of all its neighbour's" '.frames[] | [.file, .line]' '["",0]'

# DWARF gives `ifr` as the value %sp+N. perf reads memory there, and so goes one pointer too far.
n=$(llvm-dwarfdump --debug-info "$image" | awk '
  /abstract_origin.*"tun_set_iff"/ { inside = 1 } inside && /"ifr"/ { is_ifr = 1 }
  is_ifr && /DW_OP_/ && !seen++ && sub(/.*DW_OP_breg7 RSP/, "") && sub(/, DW_OP_stack_value.*/, "") { print }')
if [[ -n $n ]]; then
  expect_fetch "a string in a structure on the stack" "$spec ifr->ifr_ifrn.ifrn_name:string" "ifrn_name=$n(%sp):string" -m tun
else
  skip "a string in a structure on the stack" "this build keeps ifr elsewhere"
fi

use_tun 6.1-amd64
cold=$(awk '$2 ~ /\.cold$/ && !seen++ { print $2 }' symbols)
set_kprobes "p:t/e tun:$cold"
probe -l --format=json
expect_json "a part in .text.unlikely is listed as its function" '.frames[-1].function' "${cold%%.*}"
