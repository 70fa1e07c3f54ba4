#!/usr/bin/env bash
# make install and make deb, and what they install, used from outside the checkout.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/../cli/lib.bash"

vmlinux=$(fixture vmlinux-gcc-x86_64-5)
# What is under test is installed as it is, however it was built.
make_here() { MAKEFLAGS='' make -s -C "$REPOSITORY" BUILD="$SCRATCH/build" -o all "$@"; }
mkdir build && cp "$BUILD"/{probe,libprobeline.a} build

make_here install DESTDIR="$SCRATCH/staged" PREFIX=/opt/p
expect_contains 'DESTDIR and PREFIX are honoured' "$(cd staged && find . ! -type d)" ./opt/p/bin/{probe,perf-probe} \
  ./opt/p/lib/{libprobeline.a,pkgconfig/probeline.pc} ./opt/p/include/probeline/point.h ./opt/p/share/man/man1/probe.1 \
  ./opt/p/share/bash-completion/completions/probe ./opt/p/share/zsh/site-functions/_probe
expect_contains 'the pkg-config file has no DESTDIR' "$(head -1 staged/opt/p/lib/pkgconfig/probeline.pc)" prefix=/opt/p

make_here install PREFIX="$SCRATCH/prefix"
PATH=$SCRATCH/prefix/bin:$PATH
run probe -k "$vmlinux" --add read_file:+7
run probe -k "$vmlinux" -l
expect_contains 'the installed command adds and lists a probe' "$out" 'read_file:+7@fs/read.c'
run perf-probe -k "$vmlinux" -l
expect_contains 'the installed link speaks as perf' "$out" 'read_file:7@fs/read.c'

read -ra flags < <(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs probeline)
g++ -std=c++20 -o sites "$REPOSITORY/Documentation/examples/sites.cc" "${flags[@]}"
run ./sites "$vmlinux" read_file
expect_out 'the library example builds with pkg-config' "0x$(nm "$vmlinux" | awk '$3 == "read_file" { print $1 }') read_file@fs/read.c"
run g++ -std=c++20 -shared -fPIC -o libsites.so "$REPOSITORY/Documentation/examples/sites.cc" "${flags[@]}"
expect_equal 'the library goes into a shared object' "$status $err" '0 '
expect_equal 'the version macros are those of the command' "$(printf '#include <probeline/version.h>\nPROBELINE_VERSION_MAJOR PROBELINE_VERSION_MINOR PROBELINE_VERSION_PATCH' |
  g++ -E -P -Iprefix/include -xc++ - | xargs | tr ' ' .)" "$(command probe --version | cut -d' ' -f2)"

# completions WORD...: what bash offers for the last word.
completions() {
  # shellcheck disable=SC2016
  bash -c 'source prefix/share/bash-completion/completions/probe; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _probe probe; echo "${COMPREPLY[*]}"' _ probe "$@"
}
expect_equal 'bash completes function names' "$(completions -k "$vmlinux" -L read_fi)" read_file
expect_equal 'bash completes options' "$(completions --max)" '--max-hits --max-overhead --max-probes'
# zsh's own compadd works only inside the line editor.
# shellcheck disable=SC2016
run zsh -fc 'compadd() { print -l ${(P)2} }; words=(probe -k $1 -L read_fi) CURRENT=5 PREFIX=read_fi; _probe() { source prefix/share/zsh/site-functions/_probe }; _probe' _ "$vmlinux"
expect_out 'zsh completes function names' read_file

manual=$(sed 's/\\-/-/g' prefix/share/man/man1/probe.1)
mapfile -t options < <(probe --help | grep -oP '^ +(-., )?\K--[a-z-]+')
expect_contains 'the manual page has every option' "$manual" "${options[@]}"

make_here deb >/dev/null
package=$(echo build/probeline_*.deb)
expect_match 'the package depends on the libraries that probe links' "$(dpkg-deb -f "$package" Depends)" 'libbpf1 .*libdw1 .*libzydis'
dpkg-deb -x "$package" unpacked
run unpacked/usr/bin/probe --version
expect_out 'the package has the version of its command' "probe $(dpkg-deb -f "$package" Version)"
