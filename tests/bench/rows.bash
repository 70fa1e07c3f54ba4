# shellcheck shell=bash disable=SC2154,SC2016,SC2034
# The rows, in the table's order. The function row_line_cold is the row line-cold. Backquotes are Markdown's.

# beside_perf ARGUMENTS [OPTIONS]: the table leaves the options out.
beside_perf() { compare "\`$1\`" "$probe $1 ${2-}" '`perf probe`' "$perf $1 ${2-}"; }

row_line_cold() { without_index && beside_perf '-D vfs_read:6'; }
row_line() { with_own_index && beside_perf '-D vfs_read:6'; }
row_variables_cold() { without_index && beside_perf "-D 'vfs_read:6 count file->f_mode'"; }
row_variables() { with_own_index && beside_perf "-D 'vfs_read:6 count file->f_mode'"; }
row_file_line() { with_own_index && beside_perf '-D fs/read_write.c:561'; }
row_show_lines() { with_index && beside_perf '-L vfs_read' "-s $sources"; }
row_show_variables() { with_index && beside_perf '-V vfs_read:6'; }

row_inlined() {
  local arguments='--max-probes=1000 -D list_add_tail'
  with_own_index
  compare "\`$arguments\`" "$probe $arguments" '`perf probe`' "$perf $arguments" \
    'gdb `break`' "gdb -nx -batch -ex 'break list_add_tail' $vmlinux"
}

row_many_copies_cold() { without_index && beside_perf '--max-probes=1000 -D list_del_init'; }
row_many_copies() { with_own_index && beside_perf '--max-probes=1000 -D list_del_init'; }

row_specs() {
  local options
  with_index
  options=$(specs 100)
  compare '`-D`, 100 functions' "$probe $options" '`perf probe`' "$perf $options"
}

row_list() {
  with_index
  make_probes 1000
  compare '`-l`, 1,000 probes' "$probe --tracefs probes-1000 -l" \
    '`llvm-symbolizer`' "llvm-symbolizer --obj=$vmlinux @addresses-1000"
}

row_resolve_cold() {
  without_index
  make_addresses 100000
  compare '`--resolve`, 100,000 addresses' "$probe --resolve <addresses-100000" \
    '`llvm-symbolizer`' "llvm-symbolizer --obj=$vmlinux <addresses-100000"
}

row_resolve() {
  with_index
  make_addresses 100000
  llvm-gsymutil-14 --quiet --convert "$vmlinux" --out-file vmlinux.gsym >/dev/null
  sed 's/^/--address=/' addresses-100000 >gsym-arguments
  compare '`--resolve`, 100,000 addresses' "$probe --resolve <addresses-100000" \
    '`llvm-gsymutil`, converted file' "llvm-gsymutil-14 vmlinux.gsym @gsym-arguments"
}

row_address_cold() {
  local address
  without_index
  address=$(random_addresses "$vmlinux" 1)
  compare '`--resolve`, one address' "$probe --resolve $address" \
    '`eu-addr2line -fi`' "eu-addr2line -fi -e $vmlinux $address"
}

row_annotate() {
  local name=tcp_sendmsg_locked start size range folder
  with_index
  read -r start size < <(nm -S "$vmlinux" | gawk -v name=$name '$4 == name { print "0x" $1, "0x" $2 }')
  printf -v range -- '--start-address=0x%x --stop-address=0x%x' "$start" $((start + size))
  # The peers look for the source under the build folder, which is relative.
  folder=$(llvm-symbolizer --obj="$vmlinux" "$start" | sed -n 's|/net/ipv4/tcp.c:.*||p')
  mkdir -p "$(dirname "./$folder")"
  ln -sfn "$sources" "./$folder"
  compare "\`--annotate $name\`" "$probe -s $sources --annotate $name" \
    '`llvm-objdump -dlS`' "llvm-objdump -dlS $range $vmlinux" '`objdump -dlS`' "objdump -dlS $range $vmlinux"
}

row_explain() {
  local start size frame
  with_index
  read -r start size < <(nm -S "$vmlinux" | gawk '$4 == "current_time" { print "0x" $1, "0x" $2 }')
  make_oops current_time "$start" "$size"
  frame=$(sed -n 's/^RIP: 0010://p' oops)
  compare '`--resolve`, one address' "$probe --resolve $frame" '`--explain`, one oops' "$probe -s $sources --explain oops"
}

row_more_specs() {
  with_index
  compare '`-D`, 100 functions' "$probe $(specs 100)" '1,000 functions' "$probe $(specs 1000)"
}

row_more_probes() {
  with_index
  make_probes 1000
  make_probes 10000
  compare '`-l`, 1,000 probes' "$probe --tracefs probes-1000 -l" \
    '10,000 probes' "$probe --tracefs probes-10000 -l"
}

row_more_states() {
  with_index
  make_probes 1000
  make_probes 10000
  compare '`-l --long`, 1,000 probes' "$probe --tracefs probes-1000 -l --long" \
    '10,000 probes' "$probe --tracefs probes-10000 -l --long"
}

row_more_frames() {
  with_index
  make_trace 1000
  make_trace 10000
  compare '`--decode`, 1,000 frames' "$probe --decode trace-1000" \
    '10,000 frames' "$probe --decode trace-10000"
}

row_more_addresses() {
  with_index
  make_addresses 100000
  make_addresses 1000000
  compare '`--resolve`, 100,000 addresses' "$probe --resolve <addresses-100000" \
    '1,000,000 addresses' "$probe --resolve <addresses-1000000"
}

row_library_index() {
  without_index
  make_library 2000
  make_library 20000
  compare '`--index`, 2,000 units' 'probe -x ./library-2000.so --index' \
    '20,000 units' 'probe -x ./library-20000.so --index'
}

row_library_address() {
  local units look_up=()
  for units in 2000 20000; do
    make_library $units
    with_index -x ./library-$units.so
    look_up+=("probe -x ./library-$units.so --resolve $(random_addresses library-$units.so 1)")
  done
  compare '`--resolve`, one address, 2,000 units' "${look_up[0]}" '20,000 units' "${look_up[1]}"
}

row_full() {
  local name row
  use_kernel 6.12-full
  for name in variables_cold variables resolve_cold resolve annotate; do
    row="full: ${name//_/-}"
    "row_$name"
  done
}
