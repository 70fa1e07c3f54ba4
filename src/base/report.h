// Telling the caller what is going on, through the callbacks of its Options.
#pragma once

#include <fmt/format.h>

#include "base/result.h"
#include "probeline/session.h"

namespace probeline {

template <class... Args>
void notify(const Options& options, Notice::Kind kind, fmt::format_string<Args...> format, Args&&... args) {
  if (!options.on_notice) return;
  Error words = make_error(0, format, std::forward<Args>(args)...);
  options.on_notice({kind, std::move(words.message), std::move(words.cause), std::move(words.advice)});
}

template <class... Args>
void warn(const Options& options, fmt::format_string<Args...> format, Args&&... args) {
  notify(options, Notice::Kind::warning, format, std::forward<Args>(args)...);
}

template <class... Args>
void note(const Options& options, fmt::format_string<Args...> format, Args&&... args) {
  notify(options, Notice::Kind::note, format, std::forward<Args>(args)...);
}

template <class... Args>
void detail(const Options& options, fmt::format_string<Args...> format, Args&&... args) {
  notify(options, Notice::Kind::detail, format, std::forward<Args>(args)...);
}

inline bool is_cancelled(const Options& options) { return options.cancelled && options.cancelled(); }

inline Failure interrupted() { return fail(ErrorKind::interrupted, "Interrupted."); }

inline void progress(const Options& options, std::string_view what, std::uint64_t done, std::uint64_t total) {
  if (options.on_progress) options.on_progress(what, done, total);
}

}  // namespace probeline
