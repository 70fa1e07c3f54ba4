# shellcheck shell=bash
# Real C for the test of --cover, from Debian's source packages: how each program is built and what it is given to do.

cover_data=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# fetch_programs: prints the folder that has the sources.
fetch_programs() (
  # shellcheck source=scripts/debian.bash
  source "$cover_data/../../scripts/debian.bash"
  local folder=$PROBELINE_KERNELS/cover-sources
  if [[ ! -f $folder/whole ]]; then
    rm -rf "$folder" && mkdir -p "$folder" && cd "$folder" || exit
    open_archive deb-src bookworm amd64
    archive apt-get source -qq lua5.4 bzip2 sqlite3 >/dev/null 2>&1
    mv lua5.4-*/src lua && mv bzip2-*/ bzip2 && mkdir lemon
    cp sqlite3-*/{tool/lemon.c,tool/lempar.c,ext/fts5/fts5parse.y} lemon
    rm -rf lua5.4[-_]* bzip2_* sqlite3[-_]* lua/luac.c
    echo "#define DEB_HOST_MULTIARCH \"any\"" >lua/lua5.4-deb-multiarch.h
    touch whole
  fi
  echo "$folder"
)

# build_program NAME SOURCES COMPILER FLAG...: makes ./program, and the files that `run_program` reads.
build_program() {
  local from=$2/$1
  case $1 in
    lua)
      cp "$cover_data/workload.lua" .
      # Lua hashes strings with a seed and by their address, either of which would give each build its own paths.
      "${@:3}" -w -o program '-Dluai_makeseed(L)=1' -DSTRCACHE_N=1 -DSTRCACHE_M=2 "$from"/*.c -lm 2>/dev/null
      ;;
    bzip2)
      head -c 1500 "$from/README" >text
      "${@:3}" -w -o program "$from"/{blocksort,huffman,crctable,randtable,compress,decompress,bzlib,bzip2}.c
      ;;
    lemon)
      cp "$from"/{lempar.c,fts5parse.y} .
      "${@:3}" -w -o program "$from/lemon.c"
      ;;
  esac
}

# run_program NAME [WRAPPER...]
run_program() {
  case $1 in
    lua) "${@:2}" ./program workload.lua ;;
    bzip2) "${@:2}" ./program -1kf text && "${@:2}" ./program -dc text.bz2 ;;
    lemon) rm -f fts5parse.{c,h,out} && "${@:2}" ./program fts5parse.y ;;
  esac >/dev/null
}

# gcov_counts NAME SOURCES: prints FILE LINE COUNT for each line that GCC's gcov counts, and clang's count after it.
#
# Even without optimization, GCC lets one `return` or `break` jump to another's code and counts that line too. Clang's
# count is right there. An empty `default:` that ends a `switch` gets the count of the other cases, and clang gives it
# none, so the line is left out if GCC's count is all that there is.
gcov_counts() {
  build_program "$1" "$2" clang -O0 --coverage
  run_program "$1"
  llvm-cov gcov --stdout ./*.gcda >clang.gcov
  rm ./*.gc{da,no}
  build_program "$1" "$2" gcc -O0 --coverage
  run_program "$1"
  gcov --json-format --stdout ./*.gcda |
    jq -r '.files[] | (.file | sub(".*/"; "")) as $file | .lines[] | "\($file):\(.line_number):\(.count)"' |
    awk -F: 'NR == FNR { if ($2 == 0 && $3 == "Source") { file = $4; sub(".*/", "", file) }
        if ($1 ~ /[0-9#]/) clang[file, $2 + 0] = " " $1 + 0
        else if ($3 ~ /^[ \t]*default$/) is_left_out[file, $2 + 0]
        next }
      !(($1, $2) in is_left_out) { print $1, $2, $3 clang[$1, $2] }' clang.gcov -
}
