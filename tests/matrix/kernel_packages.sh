#!/usr/bin/env bash
# A kernel's files from packages, tarballs, a stock host's folders and --fetch. The kernel is a small one that is built here,
# and the archive a signed one on loopback, which is all that apt knows of.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

release=6.99.0-1-amd64 version=6.99.7-1~deb12u1
store=$XDG_CACHE_HOME/probeline/kernels
probe() { run timeout 60 "$PROBE" "$@"; }

mkdir -p linux-source-6.99/fs
printf 'VERSION = 6\nPATCHLEVEL = 99\nSUBLEVEL = 7\n' >linux-source-6.99/Makefile
cat >linux-source-6.99/fs/open.c <<EOF
const char linux_banner[] = "Linux version $release (gcc (Debian 12.2.0-14)) #1 SMP Debian $version (2026-01-01)\n";
int do_open(int* flags) { return *flags + 1; }
EOF
for name in first second; do echo "int $name(int* count) { return *count + 2; }" >linux-source-6.99/fs/$name.c; done
debug=package/usr/lib/debug
mkdir -p $debug/{boot,lib/modules/$release/kernel}
(
  cd linux-source-6.99
  flags=(-g -O1 -nostdlib -fno-pie "-ffile-prefix-map=$PWD=." '-Wl,--build-id')
  gcc "${flags[@]}" -static -Wl,-e,do_open fs/open.c -o ../$debug/boot/vmlinux-$release
  for name in first second; do gcc "${flags[@]}" -r fs/$name.c -o ../$debug/lib/modules/$release/kernel/$name.ko; done
)
vmlinux=$debug/boot/vmlinux-$release
tar -cJf source.tar.xz linux-source-6.99

# log_of RELEASE VERSION
log_of() {
  echo "CPU: 0 PID: 1 Comm: sh Not tainted $1 #1  Debian $2"
  printf ' %s\n' do_open+0x0 'first+0x0 [first]' 'second+0x0 [second]' | sed 's|+0x0|+0x0/0x6|' >frames
  sed -E "s|0x6|$(printf 0x%x "0x$(nm -S $vmlinux | awk '$4 == "do_open" { print $2 }')")|" frames
}
log_of $release $version >log
lines_of_log=$'fs/open.c:2 int do_open(int* flags) { return *flags + 1; }\nfs/first.c:1 int first(int* count) { return *count + 2; }'
lines_of_log+=$'\nfs/second.c:1 int second(int* count) { return *count + 2; }'

# expect_decoded NAME OPTION...
expect_decoded() {
  probe --decode log "${@:2}"
  expect_equal "$1" "$status $(grep -oE 'fs/[a-z]+.c:[0-9]|int .*' <<<"$out" | paste -d' ' - -)" "0 $lines_of_log"
}

# make_deb FOLDER NAME: prints its path.
make_deb() {
  mkdir -p "$1/DEBIAN" archive/pool
  printf 'Package: %s\nVersion: %s\nArchitecture: amd64\nMaintainer: probeline\nDescription: a fixture\n' "$2" $version >"$1/DEBIAN/control"
  dpkg-deb --root-owner-group -b "$1" "archive/pool/$2_${version}_amd64.deb" >/dev/null
  rm -r "$1/DEBIAN"
  echo "archive/pool/$2_${version}_amd64.deb"
}
debug_deb=$(make_deb package linux-image-$release-dbg)
place source.tar.xz sources/usr/src/linux-source-6.99.tar.xz
source_deb=$(make_deb sources linux-source-6.99)

# Things as they come.

expect_decoded "-k takes a .deb, with its modules, and -s a tarball" -k "$debug_deb" -s source.tar.xz
expect_decoded "-s takes a source package" -k "$debug_deb" -s "$source_deb"
cat >debug.spec <<EOF
Name: kernel-debuginfo
Version: 1
Release: 1
Summary: a fixture
License: none
%description
%install
cp -r $PWD/package/usr %{buildroot}
%files
/usr
EOF
rpmbuild --quiet -bb --define "_topdir $PWD/rpm" --define '__os_install_post %{nil}' --define '_build_id_links none' debug.spec >/dev/null 2>&1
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
expect_match "another patch release is named, and not quoted" "$(grep -c 'return' <<<"$out" || true) $err" '^0 .*that of Linux 6.99.6'
expect_decoded "a later -s of the right version wins" -k "$debug_deb" -s near -s linux-source-6.99

# What a host has.

mkdir -p host && cp -r package/usr sources/usr host
expect_decoded "a log's release finds the debug files and the tarball" --symfs host
log_of $release 6.99.8-1~deb12u1 >later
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

# --fetch.

export GNUPGHOME=$SCRATCH/keys APT_CONFIG=$SCRATCH/apt/apt.conf
unset http_proxy https_proxy all_proxy ALL_PROXY
mkdir -m 700 keys
mkdir -p apt/trusted.gpg.d archive/dists/bookworm/main/binary-amd64
on_exit 'gpgconf --kill all'
gpg -q --batch --passphrase '' --quick-generate-key fixture ed25519 2>/dev/null
gpg --export >apt/trusted.gpg.d/fixture.gpg
(
  cd archive
  dpkg-scanpackages pool 2>/dev/null >dists/bookworm/main/binary-amd64/Packages
  cd dists/bookworm
  list=main/binary-amd64/Packages
  printf 'Codename: bookworm\nDate: %s\nArchitectures: amd64\nComponents: main\nSHA256:\n %s %s %s\n' "$(date -Ru -d yesterday)" \
    "$(sha256sum <$list | cut -d' ' -f1)" "$(wc -c <$list)" $list | gpg --clearsign >InRelease
)
for ((port = 20000 + RANDOM; ; port++)); do (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null || break; done
busybox httpd -f -vv -p "127.0.0.1:$port" -h archive 2>requests &
on_exit "kill $!"
until (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do sleep 0.1; done
echo "Dir::Etc \"$SCRATCH/apt\"; Dir::State \"$SCRATCH/apt\"; Dir::Cache \"$SCRATCH/apt\";" >apt/apt.conf
mkdir apt/{apt.conf.d,preferences.d}
# The machine runs another suite than the kernel's.
echo "deb http://127.0.0.1:$port trixie main" >apt/sources.list
downloads() { grep -c 'url:/pool' requests || true; }

rm -r "$store"
probe --decode log
expect_match "nothing is downloaded unasked" "$(grep -c url: requests || true) $err" "^0 .*linux-image-$release-dbg and the source, add --fetch"

cp "$debug_deb" whole.deb
set_bytes "$debug_deb" 900 4 0x55555555
probe --fetch --decode log
expect_match "an altered download is refused" "$status $err" '^2.. .*was not downloaded.*Hash Sum mismatch'
expect_equal "and nothing of it is kept" "$(find "$store" -type f)" ""
cp whole.deb "$debug_deb"

head -c 500 "$debug_deb" >"$store/download_$release/${debug_deb##*/}"
timeout 60 "$PROBE" --fetch --decode log >other.out 2>other.err &
other=$!
expect_decoded "--fetch gets the debug files and the source" --fetch
wait $other
expect_equal "a download that was cut off goes on" "$(grep -c response:206 requests)" 1
expect_equal "a second run at the same time gets them too" "$(grep -c return other.out)" 3
before=$(downloads)
expect_decoded "the next run needs no option"
expect_decoded "and with it, downloads nothing" --fetch
expect_equal "neither asks the server" "$(downloads)" "$before"
expect_equal "only what is read is kept" "$(cd "$store" && find . -type f -printf '%f\n' | sort | xargs)" "first.ko second.ko source-1 vmlinux"

probe --fetch --decode later
expect_error "a build that has left the archive" 254 "linux-image-$release-dbg 6.99.8-1~deb12u1 is in none of the suites"
log_of "6.99/../../../escaped-amd64" "1-\$(touch\${IFS}owned)" >hostile
probe --fetch --decode hostile
expect_equal "a log's text is no path and no command" "$(find "$SCRATCH" -name '*escaped*' -o -name owned)" ""
log_of 6.8.0-45-generic none >other
probe --fetch --decode other
expect_contains "another distribution's kernel is said to be one" "$err" "Linux 6.8.0-45-generic is not one of Debian's"

rm apt/trusted.gpg.d/*
rm -r "$store"
probe --fetch --decode log
expect_match "an archive that the machine has no key for is refused" "$status $err" '^2.. .*lists of Debian.s archive cannot be had'

run bash -c 'trap "" XFSZ; ulimit -f 2; exec "$@"' - "$PROBE" -k "$debug_deb" -F
expect_match "a disk that takes no more is an error, and leaves no file" "$status $err; $(find "$store" -type f)" '^2.. .*write.*vmlinux.*; $'

mkdir -p "$store/old" && head -c 2M /dev/urandom >"$store/old/vmlinux" && touch -d yesterday "$store/old"
PROBELINE_KERNELS_MIB=1 probe -k "$debug_deb" -F
expect_equal "past its bound, the cache drops what was used longest ago" "$status $(find "$store" -name old)" "0 "
