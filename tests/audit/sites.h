// From a spec to its sites, by the resolver's rules and the outside readers' facts.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "facts.h"

namespace audit {

/// Only the forms that scripts/compare-perf makes up.
struct Spec {
  enum class Form { function, function_return, function_line, file_line, offset };
  Form form = Form::function;
  std::string_view function;
  std::string file;
  std::uint64_t number = 0;  ///< The line, or the offset in lines or bytes.
};

Spec parse_spec(std::string_view text);

/// Whether a path ends in `name`, in whole components. An empty name matches all.
bool file_matches(std::string_view path, std::string_view name);

/// Whether a line spec asks for this line, in a function that has been compiled into `body`.
bool asks_for(const Facts& facts, const Spec& spec, const Body* body, Line line);

std::set<Address> expected_sites(const Facts& facts, const Spec& spec);

}  // namespace audit
