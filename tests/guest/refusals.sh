# shellcheck shell=bash disable=SC2154
# The kernel is the judge of our skipping: it must refuse every site that we skip, and few that we keep.
# A long call is the exception: the kernel takes that probe, and crashes when it fires. So is the branch of a CFI
# check, which the kernel may have rewritten.
# Sites are instructions, from llvm-objdump, of functions drawn with a fixed seed.

# The reasons that any x86-64 kernel has plenty of. Others are checked too, if the draw finds them.
common_reasons=('init text' blacklisted notrace 'jump label' 'static call' 'BUG site')

# draw N: for each value of the first tab-separated field, N of its lines, in an order set by the seed.
draw() {
  gawk -v seed="${REFUSALS_SEED:-1}" 'BEGIN { srand(seed) } { printf "%.9f\t%s\n", rand(), $0 }' | sort | cut -f2- |
    gawk -F '\t' -v most="$1" '++count[$1] <= most'
}

# list_instructions VMLINUX [FUNCTION,...]
# Prints KIND, SYMBOL+OFFSET and ADDRESS. The kind is the mnemonic, with the calls and jumps that are patched set apart.
list_instructions() {
  local functions=${2-}
  [[ $functions ]] || functions=$(nm -S "$1" | gawk '{ count[$NF]++ } NF == 4 && $3 ~ /^[tT]$/ && $4 !~ /^__pfx_/ { sized[$4] }
    END { for (name in sized) if (count[name] == 1) print "function\t" name }' | sort | draw 2500 | cut -f2 | paste -sd,)
  llvm-objdump -d --no-show-raw-insn --disassemble-symbols="$functions" "$1" 2>/dev/null | gawk '
    function low_bits(address) { return strtonum("0x" substr(address, 9, 8)) }
    /^[0-9a-f]+ <.*>:$/ { name = substr($2, 2, length($2) - 3); start = low_bits($1); prefixed = 0 }
    /^[0-9a-f]+: / {
      kind = $2 ($NF ~ /^<__SCT__/ ? " static" : $NF ~ /^<__fentry__/ ? " fentry" : $NF ~ /thunk/ ? " thunk" : "")
      if (!prefixed) printf "%s\t%s+%d\t0x%s\n", kind, name, low_bits($1) - start, substr($1, 1, 16)
      # llvm-objdump prints some prefixes on a line of their own.
      prefixed = NF == 2 && $2 ~ /^(lock|rep|repne|[c-gs]s|data16|rex64)$/
    }' | drop_padding "$1"
}

# The disassembly runs on to the next symbol, past the function's size.
drop_padding() {
  gawk -F '\t' 'NR == FNR { if (split($0, symbol, " ") == 4) size[symbol[4]] = strtonum("0x" symbol[2]); next }
    { split($2, place, "+") } place[2] + 0 < size[place[1]]' <(nm -S "$1") -
}

# A -D option for each site on stdin, with an event name of its own.
as_options() { awk -F '\t' '{ print "--definition=site" NR "=" $(NF - 1) }'; }

# judge VMLINUX: for the sites on stdin, print our verdict (a reason, or "kept") before each.
judge() {
  cat >asked
  define() { as_options | xargs -d '\n' -n 2000 probe -k "$1" --format=json 2>judge.err; }
  # -D prints no definition unless every spec succeeds, so the sites that are not skipped are asked about again.
  { define "$1" <asked || true; } | jq -r 'select(.skipped) | [.address, .skipped] | @tsv' >verdicts.skipped
  gawk -F '\t' 'FILENAME != "asked" { skipped[$1]; next } !($3 in skipped)' verdicts.skipped asked | define "$1" |
    jq -r 'select(.definition) | [.address, "kept"] | @tsv' >verdicts.kept || { explain stderr "$(head judge.err)" >&2 && return 1; }
  gawk -F '\t' 'FILENAME != "asked" { verdict[$1] = $2; next } { print ($3 in verdict ? verdict[$3] : "unanswered") "\t" $0 }' \
    verdicts.* asked
}

prepare() {
  local vmlinux text
  vmlinux=$(vmlinux)
  text=0x$(nm "$vmlinux" | sed -n 's/ T _text$//p')
  remember text
  list_instructions "$vmlinux" >instructions
  draw 60 <instructions | judge "$vmlinux" >by_kind
  sed 's/^/any\t/' instructions | draw 400 | cut -f2- | judge "$vmlinux" >at_random
  check_equal "-D gives a verdict on each site" "$(cat by_kind at_random | grep ^unanswered | head -n 5)" ""

  cat by_kind at_random | grep -vE $'^(kept|long call|CFI check\tje)' | sort -u | draw 50 >skipped.sites
  grep ^kept at_random | sed -n 1,200p >kept_at_random.sites
  grep ^kept by_kind | cut -f2- | draw 2 | sed 's/^/kept\t/' >kept_by_kind.sites
  # These have indirect calls, and so checks of CFI where the kernel has it.
  list_instructions "$vmlinux" sock_common_setsockopt,tcp_setsockopt | judge "$vmlinux" >whole_functions
  grep ^kept whole_functions >fired.sites
  grep -vE $'^(kept|long call|CFI check\tje)' whole_functions >>skipped.sites || true
  gcc -o keep_alive "$repository/testdata/sites/keep_alive.c"
  rm instructions whole_functions by_kind at_random asked verdicts.*
}

# ask_the_kernel SITES: write each by hand, and print the line after "taken" or "refused". No probe is ever enabled.
ask_the_kernel() {
  local line
  while read -r line; do
    if echo "p:hand/site _text+$((${line##*$'\t'} - text))" >>"$tracefs/kprobe_events"; then
      echo "taken"$'\t'"$line"
    else
      echo "refused"$'\t'"$line"
    fi
  done <"$1" 2>/dev/null
  reset_tracing
}

check_skipped_sites() {
  local reason reasons
  ask_the_kernel skipped.sites >answers
  mapfile -t reasons < <({ printf '%s\n' "${common_reasons[@]}" && cut -f2 answers; } | sort -u)
  for reason in "${reasons[@]}"; do
    check_match "the kernel refuses the sites skipped as '$reason'" "$(awk -F '\t' -v reason="$reason" '
      $2 == reason { if ($1 == "refused") refused++; else taken = taken " " $4 " (" $3 ")" }
      END { print refused + 0 " refused; taken:" taken }' answers)" '^[1-9][0-9]* refused; taken:$'
  done
  note "skipped by us: $(cut -f1,2 answers | sort | uniq -c | awk '{ $1 = $1; printf "%s%s", comma, $0; comma = ", " }')"
}

check_kept_sites() {
  local sample
  for sample in by_kind at_random; do
    ask_the_kernel "kept_$sample.sites" >answers
    note "kept by us, drawn ${sample/_/ }: $(grep -c ^refused answers) of $(wc -l <answers) refused"
    awk -F '\t' '/^refused/ { print "#   " $3 " at " $4 }' answers | sort
  done
  check_at_least "the kernel takes 99% of 200 random sites that we keep" "$(grep -c ^taken answers)" 198
}

# The verdicts above are about the image alone. They must hold for the running kernel too, with KASLR.
check_adding() {
  local specs
  mapfile -t specs < <(awk -F '\t' '!seen[$1]++' skipped.sites | as_options)
  attempt probe --format=json "${specs[@]}"
  check_equal "the running kernel gets the same verdicts" "$(sed -n 's/.*"skipped": *"\([^"]*\)".*/\1/p' <<<"$out" | sort)" \
    "$(cut -f1 skipped.sites | sort -u)"
  attempt probe "${specs[@]/--definition/--add}"
  check_match "an add with no site left fails before it writes" "$status:$(installed):$(<"$tracefs/error_log")" '^2[0-9][0-9]::$'
}

check_firing() {
  local line
  while read -r line; do
    echo "p:hand/site _text+$((${line##*$'\t'} - text))" >>"$tracefs/kprobe_events" || echo "$line"
  done <fired.sites >refused 2>/dev/null
  check_equal "the kernel takes each site that we keep in two whole functions" "$(<refused)" ""
  record hand/site ./keep_alive >outcomes
  check_at_least "they fire" ${#hits[@]} 30
  check_equal "and change nothing" "$(<outcomes)" "0 -1"
  reset_tracing
}

run() {
  check_skipped_sites
  check_kept_sites
  check_adding
  check_firing
}
