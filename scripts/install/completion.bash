# shellcheck shell=bash
# bash completion for probe. Options come from --help, and function names from the target's index.

_probe_target_options() {
  local index
  for ((index = 1; index < COMP_CWORD - 1; index++)); do
    case ${COMP_WORDS[index]} in
      -k | --vmlinux | -m | --module | -x | --exec | -p | --pid | --symfs | --debug-dir)
        printf '%s\n' "${COMP_WORDS[index]}" "${COMP_WORDS[index + 1]/#\~/$HOME}" ;;
    esac
  done
}

_probe() {
  local word=${COMP_WORDS[COMP_CWORD]} target
  mapfile -t target < <(_probe_target_options)
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    -k | --vmlinux | -m | --module | -x | --exec | -s | --source | --debug-dir | --symfs | --tracefs | --kallsyms | \
      --apply | --core | --decode | --explain | --patch | --record | --report | --samples | --)
      compopt -o default 2>/dev/null
      COMPREPLY=() ;;
    --format)
      mapfile -t COMPREPLY < <(compgen -W 'text perf json folded lcov html' -- "$word") ;;
    -d | --del)
      mapfile -t COMPREPLY < <("$1" -q -l "$word*" | sed 's/^ *[^:]*:\([^ ]*\).*/\1/' | sort -u) ;;
    *)
      if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <("$1" --help | grep -oE -- '--[a-z][a-z-]+' | sort -u | awk -v word="$word" 'index($0, word) == 1')
      elif [[ -n $word ]]; then
        # A name comes from somebody's binary, so only those that are plain words go onto the command line.
        mapfile -t COMPREPLY < <(DEBUGINFOD_URLS='' "$1" -q "${target[@]}" -F "${word#[\'\"]}*" | grep -xE '[A-Za-z0-9_.:]+')
      fi ;;
  esac
}

complete -F _probe probe perf-probe
