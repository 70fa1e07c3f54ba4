// The fuzz targets. Each takes any bytes, and aborts if the parser breaks a promise that its callers rely on.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace probeline::fuzz {

void specs(std::string_view input);
void filters(std::string_view input);
void source(std::string_view input);
void tracefs(std::string_view input);
void traces(std::string_view input);
void apply(std::string_view input);
void stores(std::string_view input);

void elf(std::string_view input);
void dwarf(std::string_view input);
void locations(std::string_view input);
void index(std::string_view input);
void recordings(std::string_view input);

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "ERROR: broken promise: %s\n", promise);
  std::abort();
}

/// Reads every byte, so that the sanitizers see a view that dangles or is too long.
inline void touch(std::string_view text) {
  [[maybe_unused]] static volatile std::size_t sink;
  sink = std::hash<std::string_view>()(text) + text.find('\xfe');
}

}  // namespace probeline::fuzz
