// The jobs of build/audit that reach into the library. Each prints to stdout.
#pragma once

#include <string>

namespace probeline::checks {

/// Holds the place and type that BTF gives each parameter against DWARF's.
bool compare_btf(const std::string& vmlinux);

/// A line for each access through a pointer, in every so many functions: how well it is named, and for a member where
/// it is said to lie.
void print_accesses(const std::string& vmlinux, std::size_t every);

}  // namespace probeline::checks
