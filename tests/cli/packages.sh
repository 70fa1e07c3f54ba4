#!/usr/bin/env bash
# scripts/packages asks each system's own tool for that system's names. The tools here only print what they are asked.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "$0")/lib.bash"

mkdir bin
for tool in dnf apt-get; do printf '#!/bin/sh\necho %s "$@" >>%s/asked\n' "$tool" "$SCRATCH" | install /dev/stdin "bin/$tool"; done
for tool in rpm dpkg-query; do ln -s /bin/false "bin/$tool"; done
ln -s /usr/bin/env bin/sudo

# packages_on OS_RELEASE_TEXT SET
packages_on() {
  echo "$1" >os-release && : >asked
  run env OS_RELEASE=os-release PATH="$SCRATCH/bin:$PATH" "$REPOSITORY/scripts/packages" "$2"
}

packages_on ID=fedora build
expect_contains Fedora "$(<asked)" "dnf install" gcc-c++ elfutils-devel
packages_on $'ID=linuxmint\nID_LIKE="ubuntu debian"' test
expect_contains "a derivative of Ubuntu" "$(<asked)" "apt-get install" libdw-dev linux-tools-generic
packages_on ID=gentoo build
expect_contains "another system is told where the list is" "$(<asked)$err" README
