// The jobs of build/audit. Each prints to stdout, and those that judge return whether all is well.
#pragma once

#include <istream>
#include <string>
#include <string_view>

#include "facts.h"

namespace audit {

/// Holds the library's answers for every statement address against the facts and llvm-symbolizer's `chains`.
bool check(const Facts& facts, std::istream& chains, const std::string& vmlinux);

/// Classifies the differences in `answers`, whose lines are `SPEC PERF_LOCATION... = OUR_ADDRESS...`.
bool compare(const Facts& facts, std::istream& answers);

/// The records of the function under a symbol, and the point that the rules give each of its statement addresses.
void print_dump(const Facts& facts, std::string_view symbol_name);

}  // namespace audit
