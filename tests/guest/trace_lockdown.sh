# shellcheck shell=bash disable=SC2154
# --trace under lockdown. A lockdown lasts until the guest stops, so this suite has to be the last.

prepare() { :; }

run() {
  mount -t securityfs securityfs /sys/kernel/security
  echo integrity >/sys/kernel/security/lockdown
  mkdir folder
  attempt probe --trace 'vfs_rmdir dentry->d_name.name' -- rmdir folder
  check_match "lockdown=integrity allows tracing" "$status $out" '^0 .* name="folder"$'
  echo confidentiality >/sys/kernel/security/lockdown
  attempt probe --trace vfs_rmdir -- true
  check_match "lockdown=confidentiality is named in one line" "$((status > 128)) $(head -n 1 <<<"$err")" '^1 .*locked down'
}
