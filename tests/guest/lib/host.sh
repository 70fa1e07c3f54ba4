# shellcheck shell=bash disable=SC2154
# What a suite's `prepare` uses on the host.

# kernel_folder amd64|source|headers: that folder, for the series under test.
kernel_folder() { "$repository/scripts/kernels" "${kernel_name%%-*}-$1"; }
vmlinux() { echo "$("$repository/scripts/kernels" "$kernel_name")/vmlinux"; }

# bring PATH...: give the guest these files, at the same paths.
bring() { printf '%s\n' "$@" >>"$stage/paths"; }

# allow_seconds N: add to the guest's time limit, which is two minutes a suite.
allow_seconds() { echo "+ $1" >>"$stage/extra-seconds"; }

# boot_with ARGUMENT...: for the kernel's command line, and so for every suite of the same boot.
boot_with() { printf ' %s' "$@" >>"$stage/kernel-arguments"; }

use_two_cpus() { echo 2 >"$stage/cpus"; }
# slow_down_disk BYTES: so many are written in a second.
slow_down_disk() { echo "$1" >"$stage/write-rate"; }

# remember VARIABLE...: give the suite's `run` these values.
remember() { for variable in "$@"; do printf '%s=%q\n' "$variable" "${!variable}"; done >>remembered; }

# line_number FILE FUNCTION TEXT: of the first line of FUNCTION that holds TEXT. line_in counts from the declaration.
line_number() { awk -v name="$2" -v text="$3" "${@:4}" -f "$repository/tests/support/find_line.awk" "$(kernel_folder source)/$1"; }
line_in() { line_number "$@" -v relative=1; }

build_id_of() { readelf -n "$1" | awk '/Build ID:/ { print $3; found = 1 } END { exit !found }'; }

# module_headers: the folder that modules for the kernel under test are built against.
module_headers() {
  case $kernel_name in
    *-checked-amd64) echo "$("$repository/scripts/kernels" "$kernel_name").tree/objects" ;;
    *-amd64) echo "$(kernel_folder headers)/build" ;;
    *) echo "$(kernel_folder arm64-headers)/build" ;;
  esac
}

# build_module NAME: that of testdata/NAME, into the folder `module`.
build_module() {
  local headers make=(make)
  headers=$(module_headers)
  [[ $kernel_name == *-amd64 ]] || make+=(ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-)
  [[ $kernel_name != *-checked-* ]] || make+=(LLVM=-19)
  # Its build tools need a newer C library and compiler than Debian 12 has.
  if [[ $kernel_name == 7.* ]]; then
    "$repository/scripts/in-debian-13" scripts/packages modules >/dev/null
    make=(env "PROBELINE_SHARED=${headers%/build}:$PWD" "$repository/scripts/in-debian-13" make)
  fi
  mkdir module
  "${make[@]}" -s -C "$PWD/module" -f "$repository/testdata/$1/Makefile" HEADERS="$headers" >make.log 2>&1 ||
    { tail -n 30 make.log && false; }
}
