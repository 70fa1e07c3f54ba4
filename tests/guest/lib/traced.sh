# shellcheck shell=bash disable=SC2154
# What the suites of --trace and --stacks share.

# compile gcc|g++ ARGUMENT...: build for the guest's architecture. On the host.
compile() {
  local compiler=("$1")
  [[ $kernel_name == *-amd64 ]] || compiler=("aarch64-linux-gnu-$1" "--sysroot=$("$repository/scripts/sysroot")")
  # sys/sdt.h is the same for every architecture.
  "${compiler[@]}" -g -O2 -fomit-frame-pointer -idirafter /usr/include/x86_64-linux-gnu -I"$repository/include" "${@:2}"
}

# wait_until COMMAND...: for a minute at most.
wait_until() {
  local deadline=$((SECONDS + 60))
  until "$@"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.05
  done
}

# Before Linux 6.7, each kprobe is an event of tracefs, where the kernel counts its hits.
counts_its_misses() { [[ $(printf '%s\n' 6.7 "$(uname -r)" | sort -V | head -n 1) == 6.7 ]]; }

has_ended() { ! kill -0 "$1" 2>/dev/null; }
is_attached_or_over() { grep -q '^Tracing with' tracer.err || has_ended "$tracer"; }

# start_tracer ARGUMENT...: run probe in the background, as $tracer, and return once its probes are in place.
start_tracer() {
  : >tracer.err
  probe "$@" >tracer.out 2>tracer.err &
  tracer=$!
  wait_until is_attached_or_over
}

# end_tracer [SIGNAL]: wait for it to end, and set what `attempt` does.
# shellcheck disable=SC2034,SC2120
end_tracer() {
  attempted='the trace in the background' status=0
  (($# == 0)) || kill "-$1" "$tracer" || true
  wait "$tracer" 2>/dev/null || status=$?
  out=$(<tracer.out) err=$(<tracer.err)
}

# arguments: those of the hits in $out, on one line.
arguments() { sed -n 's/^.* [0-9]*\.[0-9]\{6\}: [^ ]* //p' <<<"$out" | paste -sd ' '; }

# functions: the names of the frames in $out, on one line.
functions() { sed -n 's/^    \([A-Za-z_][^ ]*\)\( at .*\)\? \[.*\]$/\1/p' <<<"$out" | paste -sd ' '; }

mount_terminals() { [[ -d /dev/pts ]] || { mkdir /dev/pts && mount -t devpts none /dev/pts; }; }
