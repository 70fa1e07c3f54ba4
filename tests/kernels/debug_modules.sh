#!/usr/bin/env bash
# Debian's modules, compressed or not, resolve from their debug package with no extra option.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

for kernel in 6.12-amd64 6.12-arm64 6.1-amd64; do
  folder=$(realpath "$("$REPOSITORY/scripts/kernels" $kernel)")
  release=$(<"$folder/release")
  installed=$(echo "$folder/lib/modules/$release"/kernel/drivers/net/tun.ko*)
  debug=$folder/usr/lib/debug/lib/modules/$release/kernel/drivers/net/tun.ko
  [[ $kernel != 6.12-* ]] || expect_match "$kernel: the module is compressed" "$installed" '\.ko\.xz$'

  for target in "-k $folder/vmlinux -m tun" "-m $installed"; do
    read -ra options <<<"$target"
    name="$kernel ${target//$folder\//}" name=${name/lib\/*\//}
    run "$PROBE" "${options[@]}" --build-id
    expect_out "$name: the build-id" "$(build_id_of "$debug")"
    run "$PROBE" "${options[@]}" --find-debug
    expect_out "$name: the debug file" "$debug"

    run "$PROBE" "${options[@]}" -D 'tun_net_xmit skb->len' --format=json
    declared=$(llvm-dwarfdump --name=tun_net_xmit "$debug" | awk -F'[()]' '/decl_line/ && !seen++ { print $2 }')
    expect_equal "$name: a function's file and line" "$(jq -r '.frames[0] | "\(.file):\(.line)"' <<<"$out")" \
      "drivers/net/tun.c:$declared"
    expect_match "$name: a member of its parameter" "$(jq -r .definition <<<"$out")" \
      '^p:probe/tun_net_xmit tun:tun_net_xmit\+0 len=\+[0-9]+\(%(di|x0)\):x32$'
  done

  set_kprobes "p:a/b tun:tun_net_xmit"
  run "$PROBE" -k "$folder/vmlinux" -l
  expect_contains "$kernel: -l finds the module by its name" "$out" "(on tun_net_xmit@drivers/net/tun.c in tun)"

  # scripts/kernels keeps the debug files of a few modules only.
  run "$PROBE" -k "$folder/vmlinux" -m af_key -D pfkey_sendmsg -D pfkey_sendmsg%return
  expect_out "$kernel: a module without its debug file has entries and returns" \
    "p:probe/pfkey_sendmsg af_key:pfkey_sendmsg+0" "r:probe/pfkey_sendmsg__return af_key:pfkey_sendmsg+0"
  xz -dcf "$folder/lib/modules/$release"/kernel/net/key/af_key.ko* >af_key.ko
  run "$PROBE" -k "$folder/vmlinux" -m af_key -D pfkey_sendmsg:3
  expect_error "$kernel: its lines need the package" 195 "$(build_id_of af_key.ko)" "linux-image-$release-dbg"

  run "$PROBE" -k "$folder/vmlinuz" --build-id
  expect_out "$kernel: the boot image has the kernel's build-id" "$(build_id_of "$folder/vmlinux")"
done
