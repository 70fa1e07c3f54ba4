# shellcheck shell=bash disable=SC2154
# The module of testdata/oops, which makes the kernel log real reports, and the explaining of those.

# On the host.

build_oops_module() { mkdir logs && build_module oops; }

explain_log() { attempt probe -k "$(vmlinux)" -s "$(kernel_folder source)" -m module/oopses.ko --format=json --explain "logs/$1"; }

# marked COMMENT: the number of the line of the module that ends in this comment.
marked() { grep -hn "// $1\$" module/{reports,lockups}.c | cut -d: -f1; }

# resaved SHAPE: a log from stdin, as people and their tools pass one on.
resaved() {
  case $1 in
    CRLF) sed 's/$/\r/' ;;
    syslog) sed 's/^/Dec 29 03:14:00 node1 kernel: /' ;;
    levels) sed 's/^\(\[[^]]*\]\)/node1: kern: warning: \1:/' ;;
    logcat) sed 's/^\[[^]]*\]/12-29 03:14:00.123     0     0 W Kernel  :/' ;;
    kmsg) sed 's/^\[[^]]*\] /4,731,7879620,-;/; s/\t/\\x09/g' ;;
    quoted) fmt -s -w 40 | sed 's/^/> /' ;;
    cut) fold -w 76 ;;
    joined) sed 's/^\[[^]]*\]//' | tr '\n' ' ' ;;
    escaped) sed 's/^\[[^]]*\]//; s/$/#012/' | tr -d '\n' ;;
    JSON) jq -Rsc '{message: .}' ;;
    mail) echo $'Content-Transfer-Encoding: quoted-printable\n' && sed 's/=/=3D/g; s/\(.\{41\}\)\(.\)/\1=\n\2/g' ;;
  esac
}

# check_any_shape LOG
check_any_shape() {
  local shape plain story='[.kind, .access, .culprit, [.frames[] | [.function, .line, .variables]], .parties]'
  explain_log "$1"
  plain=$(jq -c "$story" <<<"$out")
  for shape in CRLF syslog levels logcat kmsg quoted cut joined escaped JSON mail; do
    resaved $shape <"logs/$1" >logs/resaved
    explain_log resaved
    check_equal "$1 has the same story: $shape" "$(jq -c "$story" <<<"$out")" "$plain"
  done
}

# In the guest.

load_oops_module() {
  echo 0 >/proc/sys/kernel/panic_on_oops
  echo 1 >/proc/sys/kernel/printk
  insmod module/oopses.ko
  dmesg -c >/dev/null
}

# provoke CASE [COMMAND...]: a fault kills the shell that asks for it, which runs under COMMAND.
provoke() {
  { "${@:2}" sh -c "echo $1 >/proc/probeline_oops"; } 2>/dev/null || true
  dmesg -c >"logs/$1"
}
