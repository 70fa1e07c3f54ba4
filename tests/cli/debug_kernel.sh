#!/usr/bin/env bash
# The search for the debug files of a kernel and its modules, in the places that distributions use.
# shellcheck source=tests/cli/debug_lib.bash
source "$(dirname "$0")/debug_lib.bash"

RELEASE=9.9.9-test
ROOT=$SCRATCH/root
BOOT=$ROOT/boot/vmlinuz.elf
cp "$SOURCES"/{ledger.[ch],main.c,plugin.c} .
echo "const char banner[] = \"Linux version $RELEASE (a@b)\";" >banner.c

# link_kernel OUTPUT BUILD_ID
link_kernel() { gcc -g -O2 -nostdlib -static -Wl,-e,main,--defsym,_text=main,--build-id="0x$2" {main,ledger,banner}.c -o "$1"; }

link_kernel right 1111
link_kernel wrong 2222
objcopy --strip-debug right stripped
place stripped "$BOOT"

# expect_found NAME FILE PATH TARGET_OPTION...: with FILE at PATH alone, that is the debug file.
expect_found() {
  place "$2" "$3"
  run "$PROBE" "${@:4}" --find-debug
  expect_out "$1" "$3"
  rm "$3"
}

while read -r path name; do
  expect_found "the kernel's debug file: $name" right "$ROOT$path" -k "$BOOT"
done <<PLACES
/usr/lib/debug/.build-id/11/11.debug by build-id
/usr/lib/debug/boot/vmlinux-$RELEASE Debian and Ubuntu
/usr/lib/debug/lib/modules/$RELEASE/vmlinux Fedora
/usr/lib/debug/boot/vmlinux-$RELEASE.debug SUSE
/usr/lib/debug/usr/lib/modules/$RELEASE/vmlinux.debug SUSE with /usr merged
/usr/lib/modules/$RELEASE/build/vmlinux Arch
/lib/modules/$RELEASE/build/vmlinux a build tree
PLACES

place wrong "$ROOT/usr/lib/debug/boot/vmlinux-$RELEASE"
run "$PROBE" -k "$BOOT" -D "deposit:$DEPOSIT_BODY"
expect_error "another build of the same release is not used, and the package is named" 195 \
  "build-id 1111" "another build-id, 2222" "linux-image-$RELEASE-dbg"
expect_found "the search goes on past it" right "$ROOT/lib/modules/$RELEASE/build/vmlinux" -k "$BOOT"

# A kernel without DWARF.
offset=$(($(symbol_offset right deposit) - $(symbol_offset right _text)))
run "$PROBE" -k "$BOOT" -D deposit -D deposit%return --format=json
expect_equal "symbols alone: entry and return" "$(jq -r '.definition[:2] + .symbol + "+\(.offset)"' <<<"$out" | xargs)" \
  "p:deposit+0 r:deposit+0"
set_kprobes "p:a/entry _text+$offset" "p:a/inside _text+$((offset + 4))" "r:a/return deposit"
run "$PROBE" -k "$BOOT" -l --format=json
expect_equal "symbols alone: -l names them" "$(jq -r .point <<<"$out" | xargs)" "deposit deposit+4 deposit%return"

# No file at all. --symfs keeps this machine's own debug package, if it has one, out of reach.
printf 'ffffffff81%s\n' '000000 T _text' '000100 T deposit' '000180 t tally' '000200 T _etext' >kallsyms
mkdir empty
set_kprobes "p:a/entry _text+256" "p:a/inside _text+388" "r:a/return deposit"
run "$PROBE" --symfs empty --kallsyms kallsyms -l --format=json
expect_equal "kallsyms alone: -l names them" "$(jq -r .point <<<"$out" | xargs)" "deposit tally+4 deposit%return"
set_kprobes
run "$PROBE" --symfs empty --kallsyms kallsyms -D tally -D deposit%return --format=json
expect_equal "kallsyms alone: entry and return" "$(jq -r '.definition[:2] + .address' <<<"$out" | xargs)" \
  "p:0xffffffff81000180 r:0xffffffff81000100"
run "$PROBE" --symfs empty --kallsyms kallsyms -D deposit:3
expect_error "kallsyms alone: a line needs the package" 195 "linux-image-$(uname -r)-dbg"

gcc -g -O1 -c plugin.c
ld -r --build-id=0x3333 plugin.o -o right.ko
ld -r --build-id=0x4444 plugin.o -o wrong.ko
objcopy --strip-debug right.ko stripped.ko
MODULE=/lib/modules/$RELEASE/kernel/my-plugin.ko
xz <stripped.ko >packed && place packed "$ROOT$MODULE.xz"

while read -r path name; do
  expect_found "a module's debug file: $name" right.ko "$ROOT$path" -k "$BOOT" -m my_plugin
  expect_found "the same for a module given by path: $name" right.ko "$ROOT$path" -m "$ROOT$MODULE.xz"
done <<PLACES
/usr/lib/debug/.build-id/33/33.debug by build-id
/usr/lib/debug$MODULE Debian and Ubuntu
/usr/lib/debug$MODULE.debug Fedora
/usr/lib/debug/usr$MODULE.debug SUSE
PLACES

place wrong.ko "$ROOT/usr/lib/debug$MODULE"
run "$PROBE" -k "$BOOT" -m my-plugin -D "plugin_work:$PLUGIN_BODY"
expect_error "another build of a module is not used" 195 "build-id 3333" "another build-id, 4444"
run "$PROBE" -k "$BOOT" -m my-plugin -D plugin_work
expect_out "a module's symbols still give its entries" "p:probe/plugin_work my_plugin:plugin_work+0"

place right.ko loose/buggy.ko
run "$PROBE" -k "$BOOT" --debug-dir loose --resolve 'plugin_work+0x0 [buggy]'
expect_match "a module lies directly in --debug-dir" "$status $out" '^0 .*plugin\.c'

# As with CONFIG_RANDSTRUCT, the name is not at its usual offset of 24.
as --noexecstack -o odd.o <<'ASSEMBLY'
.section .gnu.linkonce.this_module, "aw"
.zero 200
.asciz "true_name"
.section __bug_table, "a"
.fill 7, 1, 0x55
ASSEMBLY
ld -r plugin.o odd.o -o odd.ko
run "$PROBE" -m ./odd.ko -D plugin_work
expect_out "a module's name is found in a randomized structure" "p:probe/plugin_work true_name:plugin_work+0"
expect_contains "a table of an unknown layout draws a warning" "$err" "unknown layout: __bug_table"

place right tree/vmlinux
place right.ko tree/drivers/my-plugin.ko
echo drivers/my-plugin.o >tree/modules.order
run "$PROBE" -k tree/vmlinux -m my_plugin --find-debug
expect_out "a module is found through its build tree's modules.order" "$SCRATCH/tree/drivers/my-plugin.ko"

# Only sysfs is read here: the build-id is the 20 bytes after the owner GNU of a note of type 3.
running=$(od -An -v -tx1 /sys/kernel/notes 2>/dev/null | tr -d ' \n' | grep -oP '1400000003000000474e5500\K.{40}') ||
  { skip "the running kernel's build-id" "sysfs has none" && exit; }
run "$PROBE" --build-id
expect_out "the running kernel's build-id" "$running"
link_kernel twin "$running"
expect_found "the running kernel's debug file is found by it" twin "$(by_build_id "$SCRATCH/own" "$running")" --debug-dir "$SCRATCH/own"
