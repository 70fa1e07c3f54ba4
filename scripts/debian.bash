# shellcheck shell=bash
# Debian's archive, for any suite and architecture. The machine's own apt set-up is left alone.

# shellcheck source=scripts/cache.bash
source "$(dirname "${BASH_SOURCE[0]}")/cache.bash"

# debian_mirror LABEL: where this machine gets the archive that is labelled Debian or Debian-Security.
debian_mirror() {
  local uri=${PROBELINE_MIRROR:+$PROBELINE_MIRROR/${1,,}}
  # shellcheck disable=SC2016
  [[ $uri ]] || uri=$(apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sort -u | sed -n 1p)
  [[ $uri ]] || { echo "apt knows no $1 archive. Run apt-get update, or set PROBELINE_MIRROR." >&2 && return 1; }
  echo "$uri"
}

# open_archive deb|deb-src SUITE ARCH: fetch the lists, for `archive` to use.
open_archive() {
  local state=$PROBELINE_KERNELS/apt-$1-$2-$3 entry="$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" uri
  mkdir -p "$state"/{lists,archives}/partial
  touch "$state/status"
  uri=$(debian_mirror Debian)
  echo "$entry $uri $2 main" >"$state/sources.list"
  # Debian 12 gets its kernels as security updates, and 6.12 in no other way.
  if [[ $1 == deb && $2 == bookworm ]]; then
    uri=$(debian_mirror Debian-Security)
    echo "$entry $uri $2-security main" >>"$state/sources.list"
  fi
  archive_state=$state
  archive_options=(-o "APT::Architecture=$3" -o "APT::Architectures::=$3" -o "Dir::Etc::SourceList=$state/sources.list"
    -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status"
    -o "Dir::Cache=$state" -o "Dir::Cache::Archives=$state/archives" -o APT::Sandbox::User=root -o Debug::NoLocking=1)
  export archive_state
  archive apt-get update -qq >&2
}

# archive apt-get|apt-cache ARGUMENT...
archive() { "$1" "${archive_options[@]}" "${@:2}"; }

# The suite that this machine runs.
own_suite() { sed -n 's/^VERSION_CODENAME=//p' /etc/os-release; }
