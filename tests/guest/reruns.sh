# shellcheck shell=bash disable=SC2154,SC2016
# Each run of --rerun gets what the first one got, or does not happen. What the command writes down is the witness.

# shellcheck source=tests/guest/lib/traced.sh
source "$library/traced.sh"

prepare() {
  for program in trace/with_input trace/through_pointer live/set_option; do
    compile gcc -o "${program#*/}" "$repository/testdata/$program.c"
  done
  cat >describe <<'END'
ulimit -Sn
ls /proc/self/fd | xargs
grep -E '^Sig(Blk|Ign)' /proc/self/status
END
}

# This takes two runs: one to see what fails, and one to see why.
why=(probe --why --returns EINVAL --rerun --depth 0)
failure='exec ./set_option 40000'

# rerun SCRIPT [WRAPPER...]: the script is to append to the file `seen`.
rerun() {
  : >seen
  attempt "${@:2}" "${why[@]}" -- sh -c "$1; $failure"
}
seen() { paste -sd '|' seen; }

test_files() {
  printf '%s\n' skipped first second >in
  { read -r _ && rerun 'cat >>seen'; } <in
  check_equal "each run reads a file from where the first one began" "$(seen)" 'first|second|first|second'
  { rerun 'read -r line <&5; echo $line >>seen' && read -r next <&5; } 5<in
  check_equal "also on another descriptor, which ends up as after one run" "$(seen) $next" 'skipped|skipped first'
  # shellcheck disable=SC2094
  rerun 'head -n 1 >>seen; echo more >>in' <in
  check_match "a run that changes its input is the only one" "$(seen) $err" '^skipped .*not run again.*standard input has changed'
}

test_streams() {
  rerun 'cat >>seen' < <(echo piped)
  check_match "so is one that reads from a pipe" "$(seen) $err" '^piped .*not run again.*standard input \(a pipe\)'
  rerun 'echo ran >>seen' < <(echo piped)
  check_equal "a pipe that it leaves alone is no obstacle" "$(seen)" 'ran|ran'
  rerun 'head -n 1 >>seen' ./with_input socket
  check_match "a socket is one" "$(seen) $err" '^sent .*not run again.*standard input is a socket'

  mount_terminals
  rerun 'head -n 1 >>seen' timeout -s KILL 30 ./with_input terminal <<<typed
  check_match "and so is a terminal that it reads from" "$(seen) $out" '^typed .*not run again.*standard input \(a terminal\)'
  rerun 'echo ran >>seen' ./with_input terminal
  check_equal "but no other" "$(seen)" 'ran|ran'
}

test_surroundings() {
  local setup='ulimit -Sn 64; trap "" USR1 BUS; exec "$@" 6</dev/null' alone
  alone=$(bash -c "$setup" - sh describe | paste -sd '|')
  check_match "without probe, the command has these surroundings" "$alone" '^64\|0 1 2 3 6\|'
  rerun 'sh describe >>seen' bash -c "$setup" -
  check_equal "each run has the same limit, descriptors and signals" "$(seen)" "$alone|$alone"
  : >seen
  attempt bash -c "$setup" - probe -x ./through_pointer --why dispatch --rerun --max-probes 1 -- sh -c 'sh describe >>seen; ./through_pointer'
  check_equal "also with uprobes" "$(seen)" "$alone|$alone"
}

test_overlap() {
  : >seen
  rm -f go
  start_tracer --why setsockopt --rerun --max-hits 1 -- \
    sh -c 'echo began >>seen; ./set_option 40000; until [ -e go ]; do sleep 0.2; done; echo ended >>seen; exit 7'
  wait_until grep -qE 'Waiting for sh|command again' tracer.err || true
  touch go
  end_tracer
  check_match "no run starts while the earlier one goes on" "$status $(seen) $err" '^7 began\|ended .*not run again.*still going on'
  rerun '(until [ -e stop ]; do sleep 0.2; done) & echo ran >>seen'
  touch stop
  check_match "nor while a process that it left behind does" "$(seen) $err" '^ran .*not run again.*still running'
}

run() { for test in files streams surroundings overlap; do "test_$test"; done; }
