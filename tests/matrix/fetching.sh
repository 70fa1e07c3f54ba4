#!/usr/bin/env bash
# --fetch, from signed archives on loopback, which are all that apt and dnf know of.
# shellcheck source=tests/matrix/packages_lib.bash
source "$(dirname "$0")/packages_lib.bash"

export GNUPGHOME=$SCRATCH/keys APT_CONFIG=$SCRATCH/apt/apt.conf
unset http_proxy https_proxy all_proxy ALL_PROXY
mkdir -m 700 keys
mkdir -p apt/trusted.gpg.d
on_exit 'gpgconf --kill all'
gpg -q --batch --passphrase '' --quick-generate-key fixture rsa2048 2>/dev/null
gpg --export >apt/trusted.gpg.d/fixture.gpg

# publish FOLDER SUITE: signs the lists of the packages in its pool.
publish() (
  cd "$1"
  list=main/binary-amd64/Packages
  mkdir -p "dists/$2/${list%/*}"
  dpkg-scanpackages pool 2>/dev/null >"dists/$2/$list"
  cd "dists/$2"
  printf 'Codename: %s\nDate: %s\nArchitectures: amd64\nComponents: main\nSHA256:\n %s %s %s\n' "$2" "$(date -Ru -d yesterday)" \
    "$(sha256sum <$list | cut -d' ' -f1)" "$(wc -c <$list)" $list | gpg --clearsign >InRelease
)
publish archive bookworm
for ((port = 20000 + RANDOM; ; port++)); do (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null || break; done
busybox httpd -f -vv -p "127.0.0.1:$port" -h archive 2>requests &
on_exit "kill $!"
until (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do sleep 0.1; done
echo "Dir::Etc \"$SCRATCH/apt\"; Dir::State \"$SCRATCH/apt\"; Dir::Cache \"$SCRATCH/apt\";" >apt/apt.conf
mkdir apt/{apt.conf.d,preferences.d}
# The machine runs another suite than the kernel's.
echo "deb http://127.0.0.1:$port trixie main" >apt/sources.list
downloads() { grep -c 'url:/pool' requests || true; }

probe --decode log
expect_match "nothing is downloaded unasked" "$(grep -c url: requests || true) $err" "^0 .*linux-image-$release-dbg and the source, add --fetch"

mkdir -p apt/lists/partial
echo "deb http://127.0.0.1:$port bookworm main" >apt/sources.list
apt-get update -qq -o APT::Sandbox::User=root
probe --decode log
expect_contains "the size is given where the machine's lists have it" "$err" "and the source (0 MB), add --fetch"
echo "deb http://127.0.0.1:$port trixie main" >apt/sources.list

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
expect_error "a build that has left the archive" 254 "linux-image-$release-dbg 6.99.8-1~deb12u1 is in none of the archive's suites"
log_of "6.99/../../../escaped-amd64" "1-\$(touch\${IFS}owned)" >hostile
probe --fetch --decode hostile
expect_equal "a log's text is no path and no command" "$(find "$SCRATCH" -name '*escaped*' -o -name owned)" ""
log_of 6.8.0-45-generic none >other
probe --fetch --decode other
expect_contains "another distribution's kernel is said to be one" "$err" "Linux 6.8.0-45-generic is not one of Debian's"

# A build that only a snapshot of the archive has.
past=archive/archive/debian-security/20260102T030405Z
mkdir -p $past "archive/mr/binary/linux-"{image-$release-dbg,source-6.99}"/$version"
mv archive/{pool,dists} .
cp -r pool $past
mkdir archive/pool
publish archive bookworm
publish $past bookworm-security
echo '{"fileinfo": {"0a": [{"archive_name": "debian-security", "first_seen": "20260102T030405Z"}, {"archive_name": "../x", "first_seen": 7}]}}' |
  tee archive/mr/binary/linux-{image-$release-dbg,source-6.99}/$version/binfiles >/dev/null
rm -r "$store"
echo 'Acquire::Snapshots::URI::Origin::Debian "";' >>apt/apt.conf
probe --fetch --decode log
expect_error "without a snapshot service, the setting is named" 254 "Acquire::Snapshots::URI::Origin::Debian is not set"
echo "Acquire::Snapshots::URI::Origin::Debian \"http://127.0.0.1:$port/archive/debian/@SNAPSHOTID@/\";" >>apt/apt.conf
expect_decoded "with one, the build is fetched from there" --fetch
rm -r archive/{pool,dists} && mv pool dists archive

# Other distributions. Their packages hold the same small kernel, under their own banners.

# rebuild_as RELEASE BUILD: into the folder `rebuilt`, with the log of that kernel.
rebuild_as() {
  rm -rf rebuilt "$store" && mkdir rebuilt
  cp -r linux-source-6.99 rebuilt/linux
  sed -i "s|Linux version .*\\\\n|Linux version $1 (gcc) $2|; s/= 99/= 8/" rebuilt/linux/{fs/open.c,Makefile}
  (cd rebuilt/linux && gcc -g -O1 -nostdlib -fno-pie "-ffile-prefix-map=$PWD=." -Wl,--build-id -static -Wl,-e,do_open fs/open.c -o ../vmlinux)
  { echo "CPU: 0 PID: 1 Comm: sh Not tainted $1 $2" && head -n 1 frames_of_log; } >rebuilt/log
}
tail -n +2 log >frames_of_log

# expect_fetched NAME
expect_fetched() {
  probe --fetch --decode rebuilt/log
  expect_match "$1" "$status $out $err" '^0 .*fs/open.c:2.*return \*flags'
}

rebuild_as 6.8.0-45-generic '#45-Ubuntu'
place rebuilt/vmlinux ubuntu/debug/usr/lib/debug/boot/vmlinux-6.8.0-45-generic
mkdir -p ubuntu/source/usr/src/linux-source-6.8.0 archive/ubuntu/pool
tar -C rebuilt -cjf ubuntu/source/usr/src/linux-source-6.8.0/linux-source-6.8.0.tar.bz2 linux
mv "$(version=6.8.0-45.45 make_deb ubuntu/source linux-source-6.8.0)" archive/ubuntu/pool
publish archive/ubuntu noble-updates
echo "deb http://127.0.0.1:$port/ubuntu jammy main" >>apt/sources.list
probe --fetch --decode rebuilt/log
expect_error "Ubuntu without its archive of debug packages" 254 "with ubuntu-dbgsym-keyring"
mkdir -p archive/ddebs/pool
mv "$(version=6.8.0-45.45 make_deb ubuntu/debug linux-image-unsigned-6.8.0-45-generic-dbgsym)" archive/ddebs/pool
publish archive/ddebs noble-updates
echo "deb http://127.0.0.1:$port/ddebs jammy main" >>apt/sources.list
expect_fetched "Ubuntu's debug package and source are fetched"

rebuild_as 6.8.7-300.fc40.x86_64 '#1 SMP'
place rebuilt/vmlinux fedora/kernel-debuginfo/usr/lib/debug/lib/modules/6.8.7-300.fc40.x86_64/vmlinux
mkdir -p fedora/{repos,bin,kernel-debuginfo-common-x86_64/usr/src/debug/kernel-6.8.7} archive/fedora/40
cp -r rebuilt/linux fedora/kernel-debuginfo-common-x86_64/usr/src/debug/kernel-6.8.7/linux-6.8.7-300.fc40.x86_64
for name in kernel-debuginfo{,-common-x86_64}; do make_rpm "$PWD/fedora/$name" "$name" 6.8.7 300.fc40; done
mv rpm/RPMS/*/*.fc40.*.rpm archive/fedora/40
# shellcheck disable=SC2016
printf '[updates-debuginfo]\nname=fixture\nenabled=0\nmetadata_expire=0\nbaseurl=http://127.0.0.1:%s/fedora/$releasever\n' $port >fedora/repos/fixture.repo
printf '#!/bin/sh\nexec %s --disableplugin=local --setopt=reposdir=%s --setopt=cachedir=%s --setopt=logdir=%s --setopt=persistdir=%s "$@"\n' "$(command -v dnf)" \
  "$PWD"/fedora/{repos,cache,log,state} >fedora/bin/dnf
chmod +x fedora/bin/dnf
PATH=$PWD/fedora/bin:$PATH
printf '%%_dbpath %s\n%%_gpg_name fixture\n%%__gpg %s\n' "$PWD/fedora/keys" "$(command -v gpg)" >"$HOME/.rpmmacros"
createrepo_c -q archive/fedora/40
probe --fetch --decode rebuilt/log
expect_match "an .rpm without a signature is refused, and not kept" "$status $err; $(find "$store" -type f)" '^2.. .*not signed by a key.*; $'
rpmsign --addsign archive/fedora/40/*.rpm >/dev/null 2>&1
gpg --armor --export >fedora/key && rpmkeys --import fedora/key
createrepo_c -q archive/fedora/40
rm -r fedora/cache
expect_fetched "Fedora's are fetched with dnf"

rebuild_as 6.8.7-own '#1 SMP'
sed -i "1s/$/ $(build_id_of rebuilt/vmlinux)/" rebuilt/log
place rebuilt/vmlinux "archive/buildid/$(build_id_of rebuilt/vmlinux)/debuginfo"
DEBUGINFOD_URLS=http://127.0.0.1:$port probe --decode rebuilt/log
expect_match "debuginfod is asked for the build-id of a log" "$status $out" '^0 .*fs/open.c:2'

rm apt/trusted.gpg.d/*
probe --fetch --decode log
expect_match "an archive that the machine has no key for is refused" "$status $err" '^2.. .*lists of the archive cannot be had'
