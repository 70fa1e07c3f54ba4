#!/usr/bin/env bash
# A kernel's files from packages, tarballs and a stock host's folders.
# shellcheck source=tests/matrix/packages_lib.bash
source "$(dirname "$0")/packages_lib.bash"

# Things as they come.

expect_decoded "-k takes a .deb, with its modules, and -s a tarball" -k "$debug_deb" -s source.tar.xz
expect_decoded "-s takes a source package" -k "$debug_deb" -s "$source_deb"
make_rpm "$PWD/package" kernel-debuginfo 1 1
expect_decoded "-k takes an .rpm" -k rpm/RPMS/*/*.rpm -s linux-source-6.99
place linux-source-6.99/fs/open.c core/fs/open.c
cp $vmlinux $debug/lib/modules/$release/kernel/* .
expect_decoded "-s and -m can be repeated" -k vmlinux-$release -s core -s linux-source-6.99 -m ./first.ko -m ./second.ko
probe -k $vmlinux -m ./missing.ko -m ./first.ko --decode log
expect_error "a module that is not there is an error" 254 missing.ko
probe -k $vmlinux -s nowhere -D do_open
expect_error "so is a source tree" 254 "no source tree nowhere"
probe -k $vmlinux -s log -D do_open
expect_contains "and a file that is no archive" "$status $err" "log is no archive"
probe -k "$source_deb" -D do_open
expect_error "a package without a kernel is named" 254 "has no vmlinux"

rm -r "$store"
head -c -300 "$debug_deb" >cut.deb
head -c -100 source.tar.xz >cut.tar.xz
probe -k cut.deb -D do_open
expect_contains "a package that is cut short" "$err" "cut.deb is no archive, or is damaged or cut short"
probe -k $vmlinux -s cut.tar.xz -L do_open
expect_contains "a tarball that is" "$err" "damaged or cut short"
tar -cf climbing.tar --transform 's|^linux-source-6.99/fs|../../escaped|' linux-source-6.99 2>/dev/null -P
probe -k $vmlinux -s climbing.tar -L do_open
expect_contains "one that leads outside" "$err" "has an entry that leads outside it: ../../escaped"
expect_equal "none of them leaves a file" "$(find "$store" "$SCRATCH/.." -maxdepth 2 \( -name escaped -o -path "$store/*" -type f \) 2>/dev/null)" ""
mkdir -p linked/linux/fs && ln -s /etc/passwd linked/linux/fs/open.c && touch linked/linux/Makefile && tar -C linked -cf linked.tar linux
probe -k $vmlinux -s linked.tar -L do_open
expect_contains "a link in it is not followed" "$err" "there is no linked.tar/fs/open.c"

cp -r linux-source-6.99 near
sed -i 's/= 7/= 6/' near/Makefile
sed -i 's/+ 1;/+ 9;/' near/fs/open.c
probe -k $vmlinux -s near --decode log
expect_match "another patch release is named, and what it has changed is not quoted" "$(grep -c 'flags' <<<"$out" || true) $err" \
  '^0 .*that of Linux 6.99.6'
{ echo -e '/* A new\n   comment. */' && cat linux-source-6.99/fs/open.c; } >near/fs/open.c
probe -k $vmlinux -s near --decode log
expect_contains "a function that has only moved is quoted, with that version" "$out" 'return *flags + 1; }  // as in Linux 6.99.6'
expect_decoded "a later -s of the right version wins" -k "$debug_deb" -s near -s linux-source-6.99

# What a host has.

mkdir -p host && cp -r package/usr sources/usr host
expect_decoded "a log's release finds the debug files and the tarball" --symfs host
probe --symfs host --decode later
expect_match "but not for another version of that release" "$(grep -c open.c <<<"$out" || true) $err" "^0 .*from Debian's 6.99.8-1~deb12u1 .*add --fetch"
rm host/usr/src/*
probe --symfs host --decode log
expect_equal "missing source is said once, with its package" "$(grep -c "linux-source-6.99 $version" <<<"$err")" 1

mkdir -p host/usr/src/linux-headers-6.99.0-1-common/include
cp -r linux-source-6.99/fs host/usr/src/linux-headers-6.99.0-1-common
expect_decoded "the files of a headers package are found" --symfs host
place linux-source-6.99/fs/first.c host/usr/src/first-1.0/first.c
gcc -g -O1 -nostdlib -r -Wl,--build-id "-ffile-prefix-map=$PWD/host/usr/src/first-1.0=/var/lib/dkms/first/1.0/build" \
  "$PWD/host/usr/src/first-1.0/first.c" -o dkms.ko
probe --symfs host -m ./dkms.ko -L first
expect_contains "and those of a DKMS module" "$out" 'return *count + 2;'

# The cache.

rm -r "$store"
run bash -c 'trap "" XFSZ; ulimit -f 2; exec "$@"' - "$PROBE" -k "$debug_deb" -F
expect_match "a disk that takes no more is an error, and leaves no file" "$status $err; $(find "$store" -type f)" '^2.. .*write.*vmlinux.*; $'

mkdir -p "$store/old" && head -c 2M /dev/urandom >"$store/old/vmlinux" && touch -d yesterday "$store/old"
PROBELINE_KERNELS_MIB=1 probe -k "$debug_deb" -F
expect_equal "past its bound, the cache drops what was used longest ago" "$status $(find "$store" -name old)" "0 "
