#!/usr/bin/env bash
# -k with Debian's boot images alone. The symbols, build-id and instructions of the vmlinux are the witness.
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

# use_boot_image FILE: a copy, away from its debug file.
use_boot_image() { cp "$1" vmlinuz && target=(-k vmlinuz); }
address_in_vmlinux() { nm "$image" | awk -v name="$1" '$3 == name { print "0x" $1 }'; }

# They are packed with lz4 up to 6.1, and then with zstd. Those of arm64 are not packed.
for kernel in 5.10-amd64 6.1-amd64 7.3-amd64 6.1-arm64 6.12-arm64 6.12-amd64; do
  folder=$("$REPOSITORY/scripts/kernels" $kernel) image=$folder/vmlinux
  use_boot_image "$folder/vmlinuz"
  probe --build-id
  expect_out "$kernel: the build-id" "$(build_id_of "$image")"
  probe --format=json -D 'tcp_setsockopt optname'
  expect_json "$kernel: a symbol's address, and a parameter by BTF" '[.address, (.definition | sub(".* "; ""))]' \
    "[\"$(address_in_vmlinux tcp_setsockopt)\",\"optname=%$([[ $kernel == *amd64 ]] && echo dx || echo x2):s32\"]"
  probe -F 'vfs_*'
  expect_equal "$kernel: functions, and no data" "$out" "$(llvm-readelf -sW "$image" | awk '$4 == "FUNC" && $8 ~ /^vfs_/ { print $8 }' | sort -u)"
  probe -D start_kernel
  expect_contains "$kernel: init text is refused ahead" "$err" "init text"
  probe -D sched_clock_cpu
  # That function is not notrace in 5.10, and the boot image of 6.1 for arm64 does not mark ftrace's table.
  [[ $kernel == 5.10-* || $kernel == 6.1-arm64 ]] || expect_contains "$kernel: and so is a notrace function" "$err" notrace
done

probe -V tcp_setsockopt
expect_contains "-V lists the parameters" "$out" $'struct sock*\tsk' $'int\toptname'
probe -D 'tcp_setsockopt optlen'
expect_contains "what follows a structure by value is refused" "$err" "sockptr_t is passed by value"
probe -D 'vfs_read ret'
expect_contains "a local takes DWARF" "$err" "BTF knows only parameters"
probe -D 'vfs_read+9 count'
expect_contains "so does the middle of a function" "$err" "only at its entry"
probe -D "$(nm "$image" | awk '$2 == "t" && $3 ~ /^tcp_.*\.isra\.0$/ && !seen++ { print $3 }') sk"
expect_contains "a clone is refused" "$err" "it is a clone"
probe -D 'm_show m'
expect_contains "so is a name of several functions" "$err" "several functions have this name"
probe -m "$(find "$folder/lib/modules" -name 'tun.ko*')" --debug-dir /nonexistent -D 'tun_chr_open file->f_flags'
expect_match "a module's BTF goes on from the kernel's" "$out" 'f_flags=\+[0-9]+\(%si\):x32$'

# repack_bzimage COMPRESSOR...: the same kernel with another payload, and its size behind that as the build leaves it.
repack_bzimage() {
  local start
  start=$((($(od -An -tu1 -j497 -N1 original) + 1) * 512 + $(od -An -tu4 -j584 -N4 original)))
  [[ -f unpacked ]] || head -c $((start + $(od -An -tu4 -j588 -N4 original) - 4)) original | tail -c +$((start + 1)) | zstd -dq >unpacked
  { head -c $start original && "$@" <unpacked && { [[ $1 == gzip ]] || printf size; }; } >vmlinuz
  set_bytes vmlinuz 588 4 $(($(stat -c %s vmlinuz) - start))
}
cp vmlinuz original
for compressor in 'gzip -1' 'xz -0 --check=crc32'; do
  # shellcheck disable=SC2086
  repack_bzimage $compressor
  probe --build-id
  expect_out "a bzImage with ${compressor%% *}" "$(build_id_of "$image")"
done
repack_bzimage head -c 1000
probe --build-id
expect_contains "another packing is named" "$err" "none of gzip, xz, zstd and lz4"
head -c 3000000 original >vmlinuz
probe --build-id
expect_contains "a boot image that is cut short" "$err" "cut short"

use_debian 6.12-arm64
gzip -1 <"$folder/vmlinuz" >Image.gz
{ printf 'MZ\0\0zimg' && head -c 56 /dev/zero && cat Image.gz; } >vmlinuz.efi
set_bytes vmlinuz.efi 8 4 64 && set_bytes vmlinuz.efi 12 4 "$(stat -c %s Image.gz)"
lz4 -q -1 <"$folder/vmlinuz" >Image.lz4
# The kernel's build uses the old framing, and adds the unpacked size.
{ lz4 -q -l -1 <"$folder/vmlinuz" && printf 'size'; } >Image.legacy.lz4
echo 'int start;' | gcc -xc -nostdlib -shared -o stub.so -
objcopy -O pei-x86-64 --remove-section '.note*' --add-section .linux=vmlinuz.efi --change-section-vma .linux=0x100000 stub.so unified.efi
for file in Image.gz vmlinuz.efi Image.lz4 Image.legacy.lz4 unified.efi; do
  run "$PROBE" -k $file --build-id
  expect_out "arm64: $file" "$(build_id_of "$image")"
done
