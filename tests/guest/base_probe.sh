# shellcheck shell=bash disable=SC2154
# The kernel source's own tests of `perf probe`, run with `perf probe` sent to our perf-probe.
# Ours must pass every case that perf passes. The scripts come from Debian's 6.12 source, as 6.1 has none.

prepare() {
  local perf
  cp -r "$("$repository/scripts/kernels" 6.12-source)"/tools/perf/tests/shell/{base_probe,common,lib} .
  perf=$(command -v perf)
  mkdir wrapper
  cat >wrapper/perf <<WRAPPER
#!/bin/sh
[ "\$1" = probe ] || exec $perf "\$@"
shift
exec perf-probe "\$@"
WRAPPER
  chmod +x wrapper/perf
  # The scripts need more than busybox offers of these.
  bring "$perf" /usr/bin/{perl,grep,sed,readlink,cat}
  allow_seconds 900
}

# run_script WHO SCRIPT: write WHO.log, and WHO.cases with one "PASS|FAIL|SKIP<tab>SCRIPT :: CASE" line a case.
run_script() {
  reset_tracing
  (cd base_probe && bash "./$2") >"$1.log" 2>&1 || true
  sed -En 's/ \((command exitcode|output regexp).*//; s/ :: testcase skipped//; s/^-- \[ (....) \] -- [^ ]* :: /\1\t/p' \
    "$1.log" >"$1.cases"
}

# What our run printed between the previous case and this one, which is where the scripts say what did not match.
complaints() {
  awk -v name="$1" '/^-- \[/ { if (index($0, name)) { print text $0; exit } text = ""; next } { text = text $0 "\n" }' ours.log
}

check_script() {
  local result name
  PATH=$PWD/wrapper:$PATH run_script ours "$1"
  # perf takes minutes under emulation, so it is asked only about a script that we do not pass outright.
  if grep -q '^## \[ PASS \]' ours.log && ! grep -qv ^PASS ours.cases; then
    cp ours.cases perf.cases
  else
    run_script perf "$1"
  fi
  while IFS=$'\t' read -r result name; do
    if grep -qxF "PASS"$'\t'"$name" ours.cases; then
      pass "$name"
      passed=$((passed + 1))
    elif [[ $result != PASS ]]; then
      skip "$name" "perf does not pass it either"
    else
      fail "$name" "$(complaints "$name")" "a pass, as with perf"
    fi
  done <perf.cases
}

run() {
  local script passed=0
  for script in base_probe/test_*.sh; do check_script "${script##*/}"; done
  # A guest that lacks something the scripts need would fail both tools alike.
  check_at_least "most cases pass" "$passed" 50
}
