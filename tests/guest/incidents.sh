# shellcheck shell=bash disable=SC2154,SC2034
# The cause that --why gives for each incident of testdata/why/incidents.bash, from one command.
# WHY_ONLY is a regular expression for whole names of incidents, and WHY_SAMPLE and WHY_SEED pick among those.

# shellcheck source=tests/guest/lib/known_failures.sh
source "$library/known_failures.sh"
# shellcheck source=tests/guest/lib/accounting.sh
source "$library/accounting.sh"

prepare() {
  local tool tree
  cp "$repository/testdata/why/"{incidents.bash,causes.jq} .
  sed -n 's/^incident_\(.*\)() {$/-\t\1/p' incidents.bash | choose_cases | cut -f2 >names
  mkdir tools
  compile gcc -w -o tools/act "$repository/testdata/why/act.c"
  if [[ $kernel_name == *-amd64 ]]; then
    for tool in mount umount ip tc nft flock setpriv prlimit unshare nsenter losetup mke2fs; do
      cp -L "$(PATH=$PATH:/usr/sbin:/sbin command -v $tool)" tools
    done
    cp "$(kernel_folder apparmor)/apparmor_parser" tools
  fi
  tree=$(kernel_folder source)
  bring_source_tree "$tree"
  boot_with clearcpuid=cx16
  remember tree
  allow_seconds $((60 * $(wc -l <names)))
}

# start COMMAND...: start one that prints a line once it is ready, and set $started to its pid.
start() {
  local line
  exec {output}< <(exec "$@")
  started=$!
  echo $started >>started
  read -r -t 60 line <&"$output"
}

# These take the steps of testdata/why/act.c, and then stay as they are.
innocent() { start act name innocent "$@" hold; }
culprit() { start act name culprit "$@" hold && culprits+=("$started"); }

# expect JSON: what causes.jq is to look for.
expect() { echo "$1" >expected; }
# expect_parties ROLE [MORE_JSON]
expect_parties() { expect "{\"role\": \"$1\", \"pids\": [$(IFS=, && echo "${culprits[*]}")]${2:+, $2}}"; }
# expect_denial KIND NAME [MORE_JSON]
expect_denial() { expect "{\"denied_by\": {\"kind\": \"$1\", \"name\": \"$2\"${3:+, $3}}}"; }

# ask [SYSTEM_CALL] -- COMMAND...
ask() {
  local start=${EPOCHREALTIME/./}
  timeout -s KILL 120 probe -s "$tree" --format=json --rerun --record answer.rec --why "$@" </dev/null >answer 2>errors || true
  echo $(((${EPOCHREALTIME/./} - start) / 1000)) >milliseconds
}

# cgroup NAME [FILE VALUE]...
cgroup() {
  local folder=/sys/fs/cgroup/$1
  mkdir -p "$folder"
  for ((index = 2; index < $#; index += 2)); do echo "${@:index+1:1}" >"$folder/${!index}"; done
}

# setting NAME VALUE: a sysctl, until the incident is over.
setting() {
  echo "sysctl -qw '$1=$(sysctl -n "$1")'" >>undo
  sysctl -qw "$1=$2"
}

load() { for module in "$@"; do find /lib/modules/ -name "$module.ko*" -exec insmod {} \; 2>/dev/null; done; }

run() {
  local name culprits=()
  PATH=$PWD/tools:$PATH
  chmod a+rx . ..
  mount -t cgroup2 none /sys/fs/cgroup
  echo '+pids +memory' >/sys/fs/cgroup/cgroup.subtree_control
  ip link set lo up
  # shellcheck source=testdata/why/incidents.bash
  source incidents.bash
  while read -r name; do
    mkdir -p "answers/$name" "/stage/$name"
    # If the guest dies, the end of its console names the incident.
    echo "<2>incident $name" >/dev/kmsg
    (
      cd "answers/$name" && here=/stage/$name
      : >started && : >undo
      "incident_$name"
    ) </dev/null >"answers/$name/log" 2>&1 &
    wait $! || true
    xargs -r kill -KILL <"answers/$name/started" 2>/dev/null || true
    bash "answers/$name/undo" || true
  done <names
  send_home answers
}

conclude() {
  local name verdict median first=0
  while read -r name; do
    verdict=$(cd "answers/$name" && grep '^{' answer | jq -rs --argjson expected "$(cat expected)" -f ../../causes.jq) ||
      verdict=$'unknown\t'"no answer: $(tail -qn 1 "answers/$name/"{log,errors} 2>/dev/null | xargs -0)"
    printf '%s\t%s\n' "$name" "$verdict"
    [[ $verdict != right* ]] || grep -q 'Running the command again' "answers/$name/errors" || ((++first))
    [[ $verdict != right* || $kernel_name != *-amd64 ]] || check_report "$name" >>reports
  done <names >verdicts
  while read -r verdict; do note "  $verdict"; done < <(grep -vP '\tright\t' verdicts)
  median=$(cat answers/*/milliseconds | sort -n | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }')
  note "$(cut -f2 verdicts | sort | uniq -c | xargs); $first right in the first run; the median takes $median ms"
  check_equal "no answer names a wrong party, rule or limit" "$(grep -P '\twrong\t' verdicts || true)" ""
  check_at_least "90% get the reason that was set up" $((100 * $(grep -cP '\tright\t' verdicts) / $(wc -l <names))) 90
  [[ $kernel_name == *-amd64 ]] || { skip "--report gives the same causes" "the guest's probe does not run here" && return; }
  check_equal "--report gives the same causes" "$(<reports)" ""
}

# Prints the incident's name if its recording says something else.
check_report() {
  local causes='[.reason, .parties, .denied_by, .signal, .wall_time]'
  [[ $(probe -k "$(vmlinux)" -s "$(kernel_folder source)" --format=json --report "answers/$1/answer.rec" 2>/dev/null | jq -c "$causes") == \
    "$(grep '^{' "answers/$1/answer" | jq -c "$causes")" ]] || echo "$1"
}
