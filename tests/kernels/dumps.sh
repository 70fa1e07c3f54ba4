#!/usr/bin/env bash
# --core on real crash dumps, against what the module of testdata/dumped logged before it crashed.
# By default there is one small boot. DUMPS=all adds every case, other kernels, and the dumps of a crash kernel.
# DUMPS=FOLDER judges what scripts/dump-guest has left there instead, and boots nothing.
[[ ${DUMPS:-all} == all ]] || DUMPS=$(realpath -e "$DUMPS") || exit
# shellcheck source=tests/kernels/lib.bash
source "$(dirname "$0")/lib.bash"

# use_crash PATH: the dumps PATH.FORMAT, whose name starts with that of their kernel.
use_crash() {
  crash=$1 name=${1##*/}
  use_debian "$(cut -d- -f1,2 <<<"$name")"
  module=${crash%/*}/module-${folder##*/}/dumped.ko
}

# read_dump DUMP ACTION
read_dump() { run timeout 120 "$PROBE" -k "$image" -s "$sources" -m "$module" --core "$1" --format=json "$2"; }

# findings ACTION KINDS: what the judge finds wrong with the last answer, or missing from it, one on a line.
findings() {
  local judge='judge_stuck'
  [[ $1 == --stuck ]] || judge='(.[0] // {frames: []}) | judge_report'
  jq -rs -L "$TESTDATA/dumped" --rawfile log "$crash.console" --arg kinds "$2" \
    "include \"truth\"; $judge(\$log)"' | to_entries[] | select(.key | inside($kinds)) | "\(.key): \(.value[])"' <<<"$out" 2>&1 ||
    echo 'the answer has another form'
}

expect_truth() {
  if ((status)); then fail "$1" "status $status" "status 0"; else expect_equal "$1" "$(findings "$2" 'wrong missing')" ""; fi
}

# expect_refusal NAME REGEX: neither a signal nor a usage error has a status above 160.
expect_refusal() {
  if ((status <= 160)) || [[ $out ]]; then
    fail "$1" "status $status" "the status of bad input, and nothing on stdout"
  else
    expect_match "$1" "$err" "$2"
  fi
}

# What this crash has a truth for.
actions() {
  ! grep -qa 'truth: blames' "$crash.console" || echo --explain
  ! grep -qa 'truth: waits' "$crash.console" || echo --stuck
}

# expect_read_or_refused NAME DUMP REGEX
expect_read_or_refused() {
  local action
  for action in $(actions); do
    read_dump "$2" "$action"
    if ((status)); then expect_refusal "$1: $action" "$3"; else expect_truth "$1: $action" "$action"; fi
  done
}

judge_dumps() {
  local dump action
  for dump in "$crash".*; do
    case $dump in
      *.console) ;;
      *.flattened) expect_read_or_refused "${dump##*/}" "$dump" 'makedumpfile -R' ;;
      *-novmcoreinfo.*) expect_read_or_refused "${dump##*/}" "$dump" VMCOREINFO ;;
      *) for action in $(actions); do read_dump "$dump" "$action" && expect_truth "${dump##*/}: $action" "$action"; done ;;
    esac
  done
  [[ $(actions) == --stuck ]] || return 0
  read_dump "$crash.elf" --explain
  expect_json "$name: SysRq-c has its stack, and no culprit" '[.culprit, any(.frames[]; .function == "sysrq_handle_crash")]' '[null,true]'
}

# What is left may be too little for a whole answer, but not for a true one.
judge_cut_dumps() {
  local format action
  for format in elf kdump; do
    head -c $(($(stat -c %s "$crash.$format") / 2)) "$crash.$format" >"half.$format"
    for action in $(actions); do
      read_dump "half.$format" "$action"
      if [[ -z $out ]] && ((status)); then
        expect_refusal "half of the $format dump: $action" "half\\.$format"
      else
        expect_equal "half of the $format dump: $action" "$((status == 0 || status > 160))$(findings "$action" wrong)" 1
      fi
    done
    rm "half.$format"
    head -c 100 "$crash.$format" >"start.$format"
    read_dump "start.$format" --explain
    expect_refusal "100 bytes of the $format dump" "start\\.$format"
  done
}

judge_other_files() {
  local file action
  : >empty
  for file in "$crash.console" "$module" empty absent; do
    read_dump "$file" --explain
    file=${file##*/}
    expect_refusal "no dump: ${file##*.}" "${file//+/.}"
  done
  for action in --explain --stuck; do
    image=$("$REPOSITORY/scripts/kernels" 6.1-amd64)/vmlinux read_dump "$crash.elf" $action
    expect_refusal "the vmlinux of another build: $action" 'build|release'
  done
}

# QEMU writes VMCOREINFO as the last note, so a shorter segment of notes spares a boot without it. The note's name comes
# after three words, and the segment's offset and size are at 8 and 32 in the first program header.
judge_dropped_vmcoreinfo() {
  local header notes note
  cp --sparse=always "$crash.elf" bare.elf
  header=$(od -An -tu8 -j32 -N8 bare.elf)
  notes=$(od -An -tu8 -j$((header + 8)) -N8 bare.elf)
  note=$(head -c 65536 bare.elf | grep -abo VMCOREINFO | sed -n '1s/:.*//p')
  set_bytes bare.elf $((header + 32)) 8 $((note - 12 - notes))
  set_bytes bare.elf $((header + 40)) 8 $((note - 12 - notes))
  expect_read_or_refused "no note of VMCOREINFO" bare.elf VMCOREINFO
  rm bare.elf
}

# A judge that finds nothing would pass every answer.
check_judge() {
  local answer change
  read_dump "$crash.elf" --explain
  answer=$out
  for change in '.kind = "bug"' '.blames.line += 1' '.culprit.lies_at = .object.address' '.culprit.value_text = "0x8"' \
    '.frames[].variables.slot = 4' '.frames[].variables = {}' '.frames |= reverse' '.object.members.id = 8' '.object = null'; do
    out=$(jq -c "$change" <<<"$answer")
    expect_match "the judge notices $change" "$status $(findings --explain 'wrong missing')" '^0 (wrong|missing)'
  done
}

judge_bad_input() {
  judge_cut_dumps
  judge_other_files
  judge_dropped_vmcoreinfo
  check_judge
}

# judge_crash NAME MEGABYTES FORMATS [OPTION...]: NAME is KERNEL-CASES, and perhaps -REMARK. Dumps are large, so those of
# the crash before are removed.
judge_crash() {
  local series architecture cases formats
  IFS=- read -r series architecture cases _ <<<"$1"
  read -ra formats <<<"$3"
  rm -f "${crash:-none}".*
  "$REPOSITORY/scripts/dump-guest" --name "$1" --memory "$2" "${@:4}" "$series-$architecture" "$cases" dumps "${formats[@]}"
  use_crash "$SCRATCH/dumps/$1"
  judge_dumps
}

if [[ ${DUMPS:-all} != all ]]; then
  for console in "$DUMPS"/*.console; do
    use_crash "${console%.console}"
    judge_dumps
    [[ $name != 6.12-amd64-null_member ]] || judge_bad_input
  done
  exit
fi

judge_crash 6.12-amd64-stuck+null_member 256 'elf flattened kdump'
judge_bad_input
[[ ${DUMPS-} ]] || exit 0

for case in freed_member bug_on zero_divisor bad_callback list_corruption stuck; do judge_crash "6.12-amd64-$case" 256 elf; done
judge_crash 6.12-amd64-stuck+list_poison-2cpus 256 'elf kdump' --cpus 2
judge_crash 6.12-amd64-null_member-novmcoreinfo 256 'elf kdump' --no-vmcoreinfo
judge_crash 6.12-amd64-stuck+null_member-kexec 512 'vmcore zlib lzo filtered-elf'
judge_crash 6.1-amd64-stuck+zero_divisor 256 'elf kdump'
judge_crash 7.3-amd64-stuck+null_member 512 'elf kdump'
# libkdumpfile does not find the pages in QEMU's kdump file of arm64.
judge_crash 6.12-arm64-stuck+null_member 512 elf
