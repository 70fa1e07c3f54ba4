# shellcheck shell=bash disable=SC2034
# A small kernel that is built here, with its packages and a log.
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
log_of $release 6.99.8-1~deb12u1 >later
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
  printf 'Package: %s\nVersion: %s\nArchitecture: amd64\nMaintainer: probeline\nDescription: a fixture\n' "$2" "$version" >"$1/DEBIAN/control"
  dpkg-deb --root-owner-group -b "$1" "archive/pool/$2_${version}_amd64.deb" >/dev/null
  rm -r "$1/DEBIAN"
  echo "archive/pool/$2_${version}_amd64.deb"
}
debug_deb=$(make_deb package linux-image-$release-dbg)
place source.tar.xz sources/usr/src/linux-source-6.99.tar.xz
source_deb=$(make_deb sources linux-source-6.99)

# make_rpm FOLDER NAME VERSION RELEASE: into rpm/RPMS.
make_rpm() {
  printf 'Name: %s\nVersion: %s\nRelease: %s\nSummary: a fixture\nLicense: none\nAutoReqProv: no\n' "${@:2}" >package.spec
  printf '%%description\n%%install\ncp -r %s/usr %%{buildroot}\n%%files\n/usr\n' "$1" >>package.spec
  rpmbuild --quiet -bb --define "_topdir $PWD/rpm" --define '__os_install_post %{nil}' --define '_build_id_links none' package.spec >/dev/null 2>&1
}
