#include "statements/wait_sites.h"

#include "base/text.h"
#include "statements/decision_lines.h"

namespace probeline {
namespace {

/// A function with several queues has each in a `wait_event()`, which is one line.
std::uint32_t call_that_joins_queue(MappedFunction& code, std::uint32_t call) {
  const auto line_of = [&](std::uint32_t instruction) {
    const ResolvedSite site = site_in_own_file(code.position_of(instruction));
    return std::pair(site.scope, site.source.line);
  };
  for (std::uint32_t index = 0; index < code.flow().instructions.size(); ++index) {
    if (code.flow().instructions[index].callee.starts_with("prepare_to_wait") && code.values().reaches(index) &&
        line_of(index) == line_of(call))
      return index;
  }
  return none;
}

}  // namespace

bool is_how_to_wait(const OpenImage& image, const Position& position) {
  const auto is_between = [&](std::string_view start, std::string_view end) {
    return Range{image.symbols().address_of(start).value_or(LinkAddress()),
                 image.symbols().address_of(end).value_or(LinkAddress())}
        .holds(position.address);
  };
  const bool is_trampoline = position.symbol_name.starts_with("__SCT__");
  return is_trampoline || is_between("__sched_text_start", "__sched_text_end") ||
         is_between("__lock_text_start", "__lock_text_end") || position.symbol_name.starts_with("__switch_to") ||
         contains_one_of(position.unit ? position.unit->path(position.file()) : "",
                         {"kernel/locking/", "kernel/sched/wait", "kernel/sched/completion"});
}

std::string object_of_wait(MappedFunction& code, std::uint32_t call, std::uint32_t scope) {
  const std::string& callee = code.flow().instructions[call].callee;
  if (contains(callee, "schedule")) {
    call = call_that_joins_queue(code, call);
  } else if (!contains_one_of(callee, {"lock", "down", "wait_for_completion", "wait_on"})) {
    return "";
  }
  if (call == none) return "";
  std::vector<ValueName> names =
      code.names().names_of(call, code.values().in_register(call, code.image().arch->argument_registers[0]));
  std::erase_if(names, [](const ValueName& name) { return name.whole.empty(); });
  std::stable_partition(names.begin(), names.end(),
                        [&](const ValueName& name) { return name.scope == scope || name.scope == none; });
  return names.empty() ? "" : names.front().whole;
}

}  // namespace probeline
