# shellcheck shell=bash
# What the debug-information suites share: the sources of testdata/debug, and facts about a file from outside readers.
# shellcheck source=tests/cli/lib.bash
source "$(dirname "${BASH_SOURCE[0]}")/lib.bash"

SOURCES=$TESTDATA/debug

declare -A marked_line
while IFS=: read -r number marker; do
  marked_line[${marker#*@}]=$number
done < <(grep -hno '// @[a-z_]*$' "$SOURCES"/*.[ch])

# How far a marked line is below the declaration of its function.
export DEPOSIT_BODY=$((marked_line[deposit_body] - marked_line[deposit]))
export PLUGIN_BODY=$((marked_line[plugin_body] - marked_line[plugin_work]))

# build_ledger OUTPUT [FLAG...]: built where the sources are, so that the DWARF has their bare names.
build_ledger() { (cd "$SOURCES" && gcc -g -O2 "${@:2}" ledger.c main.c -o "$SCRATCH/$1"); }

build_id_of() { readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'; }

# file_offset FILE ADDRESS: where a uprobe for this link address goes.
file_offset() {
  local type offset address size
  while read -r type offset address _ size _; do
    [[ $type == LOAD ]] || continue
    (($2 >= address && $2 < address + size)) || continue
    printf '0x%x\n' $(($2 - address + offset))
    return
  done < <(readelf -lW "$1")
  return 1
}

# symbol_offset FILE SYMBOL
symbol_offset() { file_offset "$1" "0x$(nm "$1" | awk -v name="$2" '$3 == name { print $1 }')"; }

# line_offset FILE SOURCE LINE: of the line's first statement row.
line_offset() {
  file_offset "$1" "$(readelf -W --debug-dump=decodedline "$1" |
    awk -v file="$2" -v line="$3" '$1 ~ "(^|/)" file "$" && $2 == line && $NF == "x" && !seen++ { print $3 }')"
}

# by_build_id FOLDER BUILD_ID: print the path of a debug file under this debug root, and make its folder.
by_build_id() {
  mkdir -p "$1/.build-id/${2:0:2}"
  echo "$1/.build-id/${2:0:2}/${2:2}.debug"
}

# place FILE PATH
place() { install -D "$1" "$2"; }

# set_bytes FILE OFFSET SIZE VALUE: overwrite a little-endian number.
set_bytes() {
  local index bytes=''
  for ((index = 0; index < $3; index++)); do printf -v bytes '%s\\x%02x' "$bytes" $((($4 >> 8 * index) & 255)); done
  printf '%b' "$bytes" | dd of="$1" bs=1 seek=$(($2)) conv=notrunc status=none
}

# section_offset FILE SECTION
section_offset() { objdump -h "$1" | awk -v name="$2" '$2 == name { print "0x" $6 }'; }

# drop_section_headers FILE: e_shoff, e_shnum and e_shstrndx of a 64-bit file become 0, as sstrip leaves them.
drop_section_headers() { set_bytes "$1" 40 8 0 && set_bytes "$1" 60 4 0; }

# start COMMAND...: run it until the suite ends, and wait for its first line, which goes into $started.
start() {
  local output
  exec {output}< <(exec "$@")
  on_exit "kill $! 2>/dev/null"
  # shellcheck disable=SC2034 # The suites read it.
  read -r -t 30 -u "$output" started
}

forget_downloads() { rm -rf "$XDG_CACHE_HOME/debuginfod_client"; }
