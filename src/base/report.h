// Telling the caller what is going on, through the callbacks of its Options.
#pragma once

#include <fmt/format.h>

#include "base/message.h"
#include "probeline/session.h"

namespace probeline {

template <class... Args>
void warn(const Options& options, fmt::format_string<Args...> format, Args&&... args) {
  if (options.on_notice) options.on_notice({Notice::Kind::warning, compose(format, std::forward<Args>(args)...)});
}

template <class... Args>
void note(const Options& options, fmt::format_string<Args...> format, Args&&... args) {
  if (options.on_notice) options.on_notice({Notice::Kind::note, compose(format, std::forward<Args>(args)...)});
}

template <class... Args>
void detail(const Options& options, fmt::format_string<Args...> format, Args&&... args) {
  if (options.on_notice) options.on_notice({Notice::Kind::detail, compose(format, std::forward<Args>(args)...)});
}

inline void progress(const Options& options, std::string_view what, std::uint64_t done, std::uint64_t total) {
  if (options.on_progress) options.on_progress(what, done, total);
}

}  // namespace probeline
