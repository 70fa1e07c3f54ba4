// The jobs of build/audit that reach into the library. Each prints to stdout.
#pragma once

#include <string>

namespace probeline::checks {

/// Holds the place and type that BTF gives each parameter against DWARF's.
bool compare_btf(const std::string& vmlinux);

/// A line for each access through a pointer, in every so many functions: how well it is named, and for a member where
/// it is said to lie.
void print_accesses(const std::string& vmlinux, std::size_t every);

/// Models every function, and prints the slowest. False if one takes a second.
bool time_models(const std::string& vmlinux);

/// Prints the shares of variables that a live trace can read at so many seeded sites. False if entry values give less
/// than half of the parameters that are missing without them.
bool count_readable(const std::string& vmlinux, std::size_t sites);

/// Checks the source of the functions of every so many units, as it is and with seeded edits. False if one true
/// function in a thousand is refused.
bool check_sources(const std::string& vmlinux, const std::string& tree, std::size_t every);

/// No line that is quoted from `near_tree` differs from the true one, and 90% of the unchanged functions are found.
bool check_near_sources(const std::string& vmlinux, const std::string& true_tree, const std::string& near_tree,
                        std::size_t every);

}  // namespace probeline::checks
