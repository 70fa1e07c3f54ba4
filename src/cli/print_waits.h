// The printers of who a task waits for: the shares of a slow call, and --stuck.
#pragma once

#include "cli/printers.h"
#include "probeline/stuck.h"

namespace probeline::cli {

/// `indent` is that of the first level.
void print_waits(Console& console, const std::vector<Wait>& waits, bool shows_all, std::size_t indent = 2);
void print_parties(Console& console, const std::vector<Party>& parties, bool shows_all, std::size_t indent = 4);
void add_wait(JsonObject& object, const Wait& wait);
void add_party(JsonObject& object, const Party& party);

void print(const Context& context, const StuckTasks& stuck);

}  // namespace probeline::cli
