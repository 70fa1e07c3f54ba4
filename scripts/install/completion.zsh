#compdef probe perf-probe
# zsh completion for probe. Options come from --help, and function names from the target's index.

local -a target names
local index
for ((index = 2; index < CURRENT - 1; index++)); do
  case $words[index] in
    (-k|--vmlinux|-m|--module|-x|--exec|-p|--pid|--symfs|--debug-dir) target+=($words[index] ${(Q)words[index+1]/#\~/$HOME}) ;;
  esac
done

case $words[CURRENT-1] in
  (-k|--vmlinux|-m|--module|-x|--exec|-s|--source|--debug-dir|--symfs|--tracefs|--kallsyms|--apply|--core|--decode|--explain|--patch|--record|--report|--samples|--)
    _files; return ;;
  (-p|--pid|--stacks|--target-ns) _pids; return ;;
  (--format) names=(text perf json folded lcov html) ;;
  (-d|--del) names=(${(f)"$($words[1] -q -l | sed 's/^ *[^:]*:\([^ ]*\).*/\1/')"}) ;;
  (*)
    if [[ $PREFIX == -* ]]; then
      names=(${(f)"$($words[1] --help | grep -oE -- '--[a-z][a-z-]+')"})
    elif [[ -n $PREFIX ]]; then
      names=(${(f)"$(DEBUGINFOD_URLS= $words[1] -q $target -F "$PREFIX*")"})
    fi ;;
esac
compadd -a names
