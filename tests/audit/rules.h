// A second implementation of the resolver's rules, as slow and literal as it likes. It shares no code with the library.
#pragma once

#include <string>
#include <vector>

#include "facts.h"

namespace audit {

struct Expected {
  char rule = '-';  ///< `b` to `g`; `-` if no symbol holds the address.
  /// The point, then its equals where the rules leave a choice: aliases, and which of several instances is nearest.
  std::vector<std::string> texts;
};

Expected expected_point(const Facts& facts, Address address);

/// The real function, then each inlined instance that holds the address.
std::vector<const Scope*> scope_chain(const Body& body, Address address);

bool is_piece(const Symbol& symbol);
bool is_piece(const Scope& scope);

/// Whether a statement row of the line, or the entry of an instance called from it, is at the address.
bool starts_line(const Facts& facts, Address address, Line line);

/// `function:+n@file`
std::string line_text(const Function& function, Line line);

}  // namespace audit
