# shellcheck shell=bash
# What outside readers say of an image, and checks of probe's answers against it. Addresses are written 0x…, and a set
# of them is sorted, one a line.
#
#   use_kernel "$(fixture vmlinux-gcc-x86_64-5)"
#   expect_sites "a line" read_file:+1 "$(line_sites read.c "${line[read_first]}")"
# shellcheck source=tests/cli/lib.bash
source "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

declare -A line
read_markers line "$TESTDATA"/{kernel,programs}

# below NAME FUNCTION: how far one marked line is below another.
below() { echo $((line[$1] - line[$2])); }

# read_image FILE: `address` gets each symbol (of those that share a name, the last), and the functions below its facts.
declare -A address
read_image() {
  local value name
  image=$1 address=()
  nm "$image" | awk 'NF == 3 { sub(/^0+/, "", $1); print "0x" ($1 == "" ? 0 : $1), $3 }' >symbols
  while read -r value name; do address[$name]=$value; done <symbols
  readelf -W --debug-dump=decodedline "$image" 2>/dev/null |
    awk '$NF == "x" && $2 != "-" { sub(".*/", "", $1); print $3, $1, $2 }' >rows
  llvm-dwarfdump --debug-info "$image" | awk -F '[][(),"]+' '
    /DW_TAG_/ { is_instance = /inlined_subroutine/; entry = "" }
    !is_instance { next }
    /abstract_origin/ { name = $3 }
    /entry_pc|low_pc|^ *\[0x/ && entry == "" { entry = $2; sub(/^0x0*/, "0x", entry) }
    /call_file/ { file = $2; sub(".*/", "", file) }
    /call_line/ { print entry, name, file, $2 }' >instances
}

use_kernel() { read_image "$1" && target=(-k "$1"); }
use_program() { read_image "$1" && target=(-x "$1"); }

# probe ARGUMENT...: `run` it on the image in use.
probe() { run "$PROBE" "${target[@]}" "$@"; }

# symbols_like REGEX
symbols_like() { awk -v pattern="^($1)\$" '$2 ~ pattern { print $1 }' symbols | sort -u; }

# entries_of FUNCTION: of its inlined copies.
entries_of() { awk -v name="$1" '$2 == name { print $1 }' instances | sort -u; }

# line_sites BASENAME LINE: its statement rows, and the entries of what is inlined from it.
line_sites() { awk -v file="$1" -v line="$2" '$(NF - 1) == file && $NF == line { print $1 }' rows instances | sort -u; }

# size_of SYMBOL
size_of() { echo $((0x$(nm -S "$image" | awk -v name="$1" '$4 == name { print $2 }'))); }

# within SYMBOL <ADDRESSES: keep those of this symbol.
within() {
  local one size
  size=$(size_of "$1")
  while read -r one; do ((one - address[$1] < 0 || one - address[$1] >= size)) || echo "$one"; done
}

# at SYMBOL OFFSET
at() { printf '0x%x\n' $((${address[$1]} + $2)); }

# from_text ADDRESS: as a location in kprobe_events.
from_text() { echo "_text+$(($1 - address[_text]))"; }

# addresses_in DEFINITIONS: where tracefs lines point: link addresses in a kernel, file offsets in a program.
addresses_in() {
  local location
  while read -r _ location _; do
    case $location in
      '') ;;
      /*) echo "${location##*:}" ;;
      *) location=${location#*:} && at "${location%+*}" "${location##*+}" ;;
    esac
  done <<<"$1" | sort
}

# expect_sites NAME SPEC ADDRESSES [OPTION...]: -D gives each of these link addresses once, and no other.
expect_sites() {
  local one expected=${3:-at least one address from the outside reader}
  [[ ${target[0]} != -x ]] || expected=$(for one in $3; do file_offset "$image" "$one"; done)
  probe "${@:4}" -D "$2"
  expect_equal "$1" "$(addresses_in "$out")" "$(sort -u <<<"${expected:-some address}")"
}

# points: what the last -l said after "on", one a line.
points() { sed 's/^[^(]*(on //; s/)$//' <<<"$out"; }

# expect_point NAME ENTRY POINT [OPTION...]: with only this line in kprobe_events, -l shows this point.
expect_point() {
  set_kprobes "$2"
  probe "${@:4}" -l
  expect_equal "$1" "$(points)" "$3"
}

# expect_fetch NAME SPEC ARGUMENTS [OPTION...]: each site of SPEC records exactly these.
expect_fetch() {
  probe "${@:4}" -D "$2"
  expect_equal "$1" "$(cut -d' ' -f3- <<<"$out" | uniq)" "$3"
}

# define_each <SPECS: -D them all in one command, in JSON.
define_each() {
  local specs
  mapfile -t specs
  probe --format=json --force --max-probes=100000 "${specs[@]/#/--definition=}"
}

# numbered: the line numbers that the last -L printed.
numbered() { sed -nE '/^ {7}/d; s/^ *([0-9]+)( .*)?$/\1/p' <<<"$out" | xargs; }

# expect_json NAME FILTER LINE...: what jq makes of the last command's objects.
expect_json() { expect_lines "$1" "$(jq -rc "$2" <<<"$out" 2>&1)" "${@:3}"; }
