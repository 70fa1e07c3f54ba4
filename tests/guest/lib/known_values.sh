# shellcheck shell=bash disable=SC2154
# The fixtures of testdata/values, for any suite that records them, whatever its back end.

# build_known_values 'PROGRAM_BUILD...' 'MODULE_BUILD...': make values_BUILD, values_BUILD.ko and the table
# `expectations` (POINT, EXPRESSION and VALUE) here. On the host.
build_known_values() {
  local sources=$repository/testdata/values
  mkdir objects
  MAKEFLAGS='' make -C objects -j2 -f "$sources/Makefile" HEADERS="$(kernel_folder headers)/build" \
    PROGRAMS="$1" MODULES="$2" >make.log 2>&1 || { explain make "$(tail -n 20 make.log)" && return 1; }
  mv objects/values_*_dwarf? objects/*.ko .
  rm -r objects
  awk -f "$sources/expectations.awk" "$sources"/*.c >expectations
}

target_option() { if [[ $1 == *.ko ]]; then echo -m; else echo -x; fi; }

# run_cases TARGET: run every case once. A module must be loaded. In the guest.
run_cases() { if [[ $1 == *.ko ]]; then printf 'from user\0' >/proc/probeline_values; else "./$1"; fi; }

# same_value GOT EXPECTED: integers are compared as numbers, since the base they print in depends on their type.
same_value() { [[ $1 == "$2" ]] || { [[ $1 =~ ^(-?[0-9]+|0x[0-9a-f]+)$ && $2 != \"* ]] && (($1 == $2)); }; }
