#pragma once

#include <tl/expected.hpp>

#include <string>
#include <vector>

namespace probeline {

/// What went wrong. Later releases may add kinds.
enum class ErrorKind {
  system,          ///< A system call failed; `Error::code` says how.
  invalid,         ///< The request makes no sense.
  not_found,       ///< A file, image, variable or event.
  no_such_point,   ///< The debug information has no such function or line.
  no_such_symbol,  ///< The symbol table has no such function, and nothing else was searched.
  no_such_process,
  no_data,        ///< Debug information, or the like, is missing.
  optimized_out,  ///< A variable has no value at the site.
  other_build,    ///< The image is not the one that runs, or that wrote the text.
  damaged,        ///< A file is not what its format says.
  unsupported,    ///< By this kernel, or by probeline.
  too_many,       ///< Sites, functions or events.
  too_large,      ///< For tracefs or BPF.
  name_taken,
  bad_instruction,  ///< No instruction starts at the address, or the kernel takes no probe on it.
  all_sites_refused,
  needs_root,
  forbidden,  ///< Even to root.
  interrupted,
};

/// A setting or an operation that advice points to. A front end spells it as its users know it.
enum class Control {
  none,
  vmlinux,
  module,
  program,
  process,
  source_dir,
  debug_dirs,
  kallsyms,
  tracefs,
  inside,
  max_probes,
  allow_missing,
  force,
  add,
  define,
  remove,
  trace,
  resolve,
  list_lines,
  list_functions,
  fetch,
  max_overhead,
};

/// One more thing to know, or one way out.
struct Advice {
  std::string text;  ///< Whole sentences; or, with a `control`, one that lacks only that at its end.
  Control control = Control::none;
  std::string value;  ///< What to give the control, if that is known.
};

/// Why an operation failed. The library never prints or exits.
struct Error {
  int code = 0;         ///< The nearest errno value: ENOENT for "not found", EBADMSG for a damaged file, and so on.
  std::string message;  ///< For a person: all that follows, as lines.
  ErrorKind kind = ErrorKind::system;
  std::string cause;
  std::vector<Advice> advice;
  std::vector<Error> others;  ///< Of the same operation, where several of its requests failed.
};

template <class T>
using Result = tl::expected<T, Error>;

}  // namespace probeline
