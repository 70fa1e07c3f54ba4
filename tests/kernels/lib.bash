# shellcheck shell=bash
# What the suites on Debian's kernels share. Versions rotate, so lines and addresses are looked up, never stated.
# shellcheck source=tests/cli/facts.bash
source "$(dirname "${BASH_SOURCE[0]}")/../cli/facts.bash"

# use_debian NAME: sets `folder`, `image` and `sources`. Reading a whole kernel as read_image does would take minutes.
use_debian() {
  folder=$("$REPOSITORY/scripts/kernels" "$1")
  sources=$("$REPOSITORY/scripts/kernels" "${1%-*}-source")
  image=$folder/vmlinux target=(-k "$folder/vmlinux")
}

# line_in FILE FUNCTION TEXT: how far the first line of FUNCTION that holds TEXT is below its declaration.
line_in() {
  awk -v head="^[a-z].*[ *]$2[(][^;]*$" -v text="$3" '
    $0 ~ head { declaration = NR }
    declaration && index($0, text) { print NR - declaration; found = 1; exit }
    /^}/ { declaration = 0 }
    END { exit !found }' "$sources/$1"
}

# debug_module NAME
debug_module() { find "$folder/usr/lib/debug" -name "$1.ko"; }

# locations DEFINITIONS: sorted, on one line.
locations() { cut -d' ' -f2 <<<"$1" | sort | xargs; }
