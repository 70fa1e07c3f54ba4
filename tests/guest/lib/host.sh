# shellcheck shell=bash disable=SC2154
# What a suite's `prepare` uses on the host.

# kernel_folder amd64|source|headers: that folder, for the series under test.
kernel_folder() { "$repository/scripts/kernels" "${kernel_name%-*}-$1"; }
vmlinux() { echo "$("$repository/scripts/kernels" "$kernel_name")/vmlinux"; }

# bring PATH...: give the guest these files, at the same paths.
bring() { printf '%s\n' "$@" >>"$stage/paths"; }

# allow_seconds N: add to the guest's time limit, which is two minutes a suite.
allow_seconds() { echo "+ $1" >>"$stage/extra-seconds"; }

# remember VARIABLE...: give the suite's `run` these values.
remember() { for variable in "$@"; do printf '%s=%q\n' "$variable" "${!variable}"; done >>remembered; }

# source_line FILE FUNCTION TEXT: print "DECLARATION_LINE LINE" for the first line of FUNCTION that holds TEXT.
source_line() {
  awk -v head="^[a-z].*[ *]$2[(][^;]*$" -v text="$3" '
    $0 ~ head { declaration = NR }
    declaration && index($0, text) { print declaration, NR; found = 1; exit }
    /^}/ { declaration = 0 }
    END { exit !found }' "$(kernel_folder source)/$1"
}

build_id_of() { readelf -n "$1" | awk '/Build ID:/ { print $3; found = 1 } END { exit !found }'; }
