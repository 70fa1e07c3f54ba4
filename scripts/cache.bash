# shellcheck shell=bash
# Where downloads, and what outside readers say of them, are kept. Exported, so that a scratch home does not move it.
export PROBELINE_KERNELS=${PROBELINE_KERNELS:-${XDG_CACHE_HOME:-$HOME/.cache}/probeline-kernels}

# outside_folder IMAGE: make the folder for this build, and print it.
outside_folder() {
  local build_id
  build_id=$(readelf -n "$1" | awk '/Build ID/ { print $3 }')
  mkdir -p "$PROBELINE_KERNELS/outside/${build_id:?no build-id}" && echo "$PROBELINE_KERNELS/outside/$build_id"
}
