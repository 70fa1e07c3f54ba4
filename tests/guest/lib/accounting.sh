# shellcheck shell=bash disable=SC2154
# The programs of testdata/accounting.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

# On the host.

build_accounting() {
  local sources=$repository/testdata/accounting target=i386-linux-gnu
  compile gcc -w -pthread -o mix "$sources/mix.c"
  compile gcc -w -o scenes "$sources/scenes.c"
  [[ $kernel_name == *-amd64 ]] || target=armv7-linux-gnueabi
  clang --target=$target -O1 -ffreestanding -nostdlib -static -fuse-ld=lld -o calls_32 "$sources/calls_32.c"
}

# In the guest.

# key NAME: the values of a key that only whole calls have, one for each object of the last `attempt`.
key() { sed -n 's/^{.*"'"$1"'":"\?\([^,"}]*\).*/\1/p' <<<"$out"; }
matching_calls() { grep -o '^[0-9]* matching calls\?, [0-9]* lost' <<<"$err"; }
