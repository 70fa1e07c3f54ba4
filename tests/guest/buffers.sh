# shellcheck shell=bash disable=SC2154,SC2016
# No live action shows or records a byte that a call was not given. In testdata/live/buffers.c, those spell SECRET.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  compile gcc -w -static -o buffers "$repository/testdata/live/buffers.c"
  compile gcc -o app "$repository/testdata/live/set_option.c" -DDEFAULT_SECONDS=40000
  compile gcc -o unpack "$repository/testdata/recordings/unpack.c" -lzstd
  middle=$(marked in_the_middle "$repository/testdata/live/buffers.c")
  filled=$(marked is_filled "$repository/testdata/live/buffers.c")
  mkdir -p linux/net/ipv4 linux/include/net
  cp "$(kernel_folder source)/net/ipv4/tcp.c" linux/net/ipv4
  cp "$(kernel_folder source)/include/net/tcp.h" linux/include/net
  sed -n '/^    # probe .* -- \.\/app$/,/^$/s/^    //p' "$repository/README.md" >example
  after_checks=$(line_in fs/read_write.c vfs_write 'ret = rw_verify_area(')
  remember middle filled after_checks
  bring_jq
  allow_seconds 180
}

# check_shown NAME VARIABLE EXPECTED ARGUMENT...: each value of that name, in order and with any address as POINTER.
check_shown() {
  attempt probe --record shown.rec "${@:4}"
  local shown leaks
  shown=$(grep -oE "\\b$2=(\"[^\"]*\"(\\.\\.\\.)?|[^ ,)]+)" <<<"$out" | sed "s/^$2=//; s/^0x[0-9a-f]*\$/POINTER/" | paste -sd ' ' || true)
  # The recording has its own command line, which shows that it was unpacked.
  ./unpack <shown.rec >shown.plain && grep -q shown.rec shown.plain || status=unreadable
  leaks=$(cat attempt.out shown.plain | grep -acE 'SECR|RET' || true)
  check_equal "$1" "$status $shown, $leaks leaks" "0 $3, 0 leaks"
}

test_calls() {
  check_shown "$1: --why on a system call's input" buf '"firs"' --why write --depth 0 -- ./buffers write
  check_shown "$1: an output, after the call" buf '"h\x00i"' --why read --returns 3 --depth 0 -- ./buffers read
  check_shown "$1: a function's input, NULs included" buf '"firs" "ab\x00d"' --trace 'vfs_write buf' -- ./buffers write
  check_shown "$1: a function's output at its return" buf 'POINTER "h\x00i"' --trace 'vfs_read%return buf' -- ./buffers read
  check_shown "$1: an option that is a name" optval '"none"' --why setsockopt --depth 0 -- ./buffers options
  check_shown "$1: an output whose length is in memory" optval 77 --why getsockopt --returns 0 --depth 0 -- ./buffers options
  check_shown "$1: a path before a length" path '"/no/such/path"' --why truncate --depth 0 -- ./buffers paths
}

test_actions() {
  check_shown "the output of a call that failed" buf POINTER --why read --depth 0 -- ./buffers read
  check_shown "an output before the call" buf 'POINTER POINTER' --trace 'vfs_read buf' -- ./buffers read
  check_shown "--time" buf '"ab\x00d"' --time vfs_write --returns 4 -- ./buffers write
  check_shown "--time on an output" buf '"h\x00i"' --time vfs_read --returns 3 -- ./buffers read
  check_shown "--steps" buf '"h\x00i"' --steps vfs_read --returns 3 --depth 0 -- ./buffers read
  check_shown "--count-by" buf '"firs"' --trace 'vfs_write buf' --if 'buf == "firs"' --count-by buf -- ./buffers write
  check_shown "--if ends where the buffer does" buf '' --trace 'vfs_write buf' --if 'buf == "first" || buf == "ab"' -- ./buffers write
  check_shown "--if on a system call" buf '"firs"' --why write --if 'buf == "firs"' --depth 0 -- ./buffers write
  check_shown "long, empty and negative lengths" buf "\"$(printf 'x%.0s' {1..255})\"... \"\" POINTER" \
    --trace 'vfs_write buf' -- ./buffers long
  check_shown "a system call's body" user_optval '"none" 77' --trace '__sys_setsockopt user_optval' -- ./buffers options
  check_shown "a member beside its length" name '"no" "no"' --trace 'lookup_fast nd->last.name' --if 'name == "no"' -- ./buffers paths
  check_shown "a buffer in the middle of the kernel's function" buf '"ab\x00d"' --trace "vfs_write:+$after_checks buf" -- ./buffers write
  attempt probe --why mount --depth 0 -- ./buffers paths
  check_contains "strings that are not const" "$out" 'mount(dev_name="firstSECRET", dir_name="/no/such/path", type=NULL'
  attempt probe --trace 'vfs_write buf:string' -- ./buffers write
  check_equal ":string reads on to the NUL" "$(arguments)" 'buf_string="firstSECRET" buf_string="ab"'
  attempt probe --trace vfs_read --if 'buf == "SECRETSECRET"' -- ./buffers read
  check_contains "--if refuses an unfilled buffer" "$err" "buf is a buffer that the call fills"
}

test_program() {
  check_shown "what is left of a buffer in the middle of a function" buf '"ab\x00d" "\x00d"' \
    -x ./buffers --trace "buffers.c:$middle buf" -- ./buffers
  check_shown "a program's output" buf 'POINTER "one"' -x ./buffers --trace 'produce%return buf' -- ./buffers
  check_shown "a name with its length" name '"first"' -x ./buffers --trace 'look_up name path' -- ./buffers
  check_contains "and a path beside it" "$out" 'path="/no/such/path"'
  check_shown "an array that a call has filled in part" target POINTER -x ./buffers --trace "buffers.c:$filled target" -- ./buffers
}

test_first_example() {
  local command
  read -ra command < <(sed -n '1s/^# //p' example)
  # This is where Debian's source is, once it is unpacked.
  mkdir -p /usr/src && mv linux /usr/src/linux-source-6.12
  attempt "${command[@]}"
  mv /usr/src/linux-source-6.12 linux
  check_equal "the README's first example runs as printed" "${command[*]}: $status" "probe --why --rerun -- ./app: 0"
  check_contains "it shows the option as a number" "$out" 'optval=40000, optlen=4) = -EINVAL'
  check_contains "and all that the README has" "$(without_details <<<"$out")" "$(sed 1d example | without_details)"
}

# The process, addresses and the functions between the first and the last differ from one kernel to the next.
without_details() { sed 's|^app/[0-9]*|app|; s/0x[0-9a-f]*/POINTER/g; s/socket:.[0-9]*/socket/; s/^  [a-z_].* > /  /'; }

run() {
  test_calls DWARF
  test_actions
  test_program
  test_first_example
  hide_debug_files
  test_calls BTF
  show_debug_files
}
