# shellcheck shell=bash disable=SC2154
# What the rows work on. Each function makes its file in the current folder, for the kernel in $vmlinux.

# use_kernel NAME: sets $vmlinux and $sources, and $probe and $perf, which start the commands on that kernel.
# shellcheck disable=SC2034
use_kernel() {
  vmlinux=$("$root/scripts/kernels" "$1")/vmlinux
  sources=$("$root/scripts/kernels" "${1%-*}-source")
  probe="probe -k $vmlinux" perf="perf probe -k $vmlinux"
}

# with_index [OPTION...]: of the kernel, or of this target.
with_index() {
  local build
  index=present
  (($#)) || set -- -k "$vmlinux"
  for build in probe ${PROBELINE_BASELINE:+baseline}; do $build -q "$@" --index; done
}
# The index is what the run that warms up has left.
with_own_index() { rm -rf "$XDG_CACHE_HOME" && index=present; }
without_index() { index=absent; }

# make_addresses COUNT: the file addresses-COUNT.
make_addresses() { random_addresses "$vmlinux" "$1" >"addresses-$1"; }

# make_oops FUNCTION ADDRESS SIZE: the file oops, of a fault at the function's last load through a NULL pointer, under
# the frames of a write.
make_oops() {
  local address offset register caller
  read -r address offset < <(objdump -d --start-address="$2" --stop-address="$(printf 0x%x $(($2 + $3)))" "$vmlinux" |
    sed -nE 's/^([0-9a-f]+):.*mov +(0x[0-9a-f]{3})\(%r[a-d]x\),.*/0x\1 \2/p' | tail -n 1)
  {
    printf 'BUG: kernel NULL pointer dereference, address: %016x\nOops: 0000 [#1]\n' "$offset"
    printf 'RIP: 0010:%s+0x%x/%s\n' "$1" $((address - $2)) "$(kallsyms_size "$1")"
    for register in RAX RBX RCX RDX RSI RDI; do printf '%s: %016x ' $register 0; done
    printf '\nCall Trace:\n'
    for caller in file_update_time ext4_buffered_write_iter vfs_write ksys_write do_syscall_64; do
      printf ' %s+0x9/%s\n' $caller "$(kallsyms_size $caller)"
    done
  } >oops
}

# kallsyms_size SYMBOL: the distance to the next.
kallsyms_size() {
  nm -n "$vmlinux" | gawk -v name="$1" '
    { address = strtonum("0x" substr($1, 9)) }
    start && address > start && !done++ { printf "0x%x\n", address - start }
    $3 == name { start = address }'
}

# make_probes COUNT: the tracefs folder probes-COUNT, with a probe at each of addresses-COUNT.
make_probes() {
  local text address number=0
  text=0x$(nm "$vmlinux" | gawk '$3 == "_text" { print $1 }')
  make_addresses "$1"
  mkdir -p "probes-$1"
  while read -r address; do
    echo "p:bench/event$((number++)) _text+$((address - text))"
  done <"addresses-$1" >"probes-$1/kprobe_events"
  seq -f '  event%g 7 0' 0 $(($1 - 1)) >"probes-$1/kprobe_profile"
}

# make_trace COUNT: the file trace-COUNT, with a frame in each of that many seeded global functions.
make_trace() {
  nm -S "$vmlinux" | gawk 'BEGIN { srand(1) } $3 == "T" && $4 ~ /^[a-z]/ { print rand(), $4 "+0x1/0x" $2 }' | sort |
    sed -n "1,$1s/^[^ ]*//p" >"trace-$1"
}

# specs COUNT: print that many -D options, for seeded global functions that take a probe and share their name with none.
specs() {
  local name left=$1
  while ((left)) && read -r name; do
    [[ $(probe -k "$vmlinux" -D "$name" 2>&1 </dev/null) == "p:probe/$name $name+0" ]] || continue
    printf ' -D %s' "$name"
    left=$((left - 1))
  done < <(nm "$vmlinux" | gawk 'BEGIN { srand(1) } $2 == "T" && $3 ~ /^[a-z]/ { print rand(), $3 }' | sort |
    cut -d' ' -f2)
}

# make_library UNITS: library-UNITS.so. One unit is compiled; the others are copies of its object file with another
# number, of the same length, in every name.
make_library() {
  [[ ! -f library-$1.so ]] || return 0
  mkdir objects
  cp "$root/testdata/bench/unit.cc" unit00000.cc
  g++ -O2 -g -fpic -c unit00000.cc -o template.o
  gawk -b -v units="$1" 'BEGIN { RS = "^$" } {
    for (unit = 0; unit < units; unit++) {
      name = sprintf("unit%05d", unit)
      path = "objects/" name ".o"
      printf "%s", gensub(/unit00000/, name, "g") >path
      close(path)
      print path
    }
  }' template.o >object-list
  ld.lld -shared --build-id -o "library-$1.so" @object-list
  rm -r objects
}
