#include "follow/system_calls.h"

#include <algorithm>

#include "base/text.h"
#include "resolve/selection.h"
#include "resolve/sites.h"

namespace probeline {
namespace {

using NamePair = std::pair<std::string_view, std::string_view>;

/// strace's name, and the kernel's where that is another.
constexpr auto renamed = std::to_array<NamePair>({{"stat", "newstat"},
                                                  {"fstat", "newfstat"},
                                                  {"lstat", "newlstat"},
                                                  {"uname", "newuname"},
                                                  {"umount2", "umount"},
                                                  {"sendfile", "sendfile64"}});

/// A 64-bit call, and a 32-bit one that does the same and does not merely add a suffix to the name.
constexpr auto variants = std::to_array<NamePair>({{"mmap", "mmap2"},
                                                   {"lseek", "_llseek"},
                                                   {"select", "_newselect"},
                                                   {"newfstatat", "fstatat64"},
                                                   {"getrlimit", "ugetrlimit"},
                                                   {"wait4", "waitpid"},
                                                   {"umount2", "umount"},
                                                   {"sendto", "send"},
                                                   {"recvfrom", "recv"},
                                                   {"fadvise64", "arm_fadvise64_64"},
                                                   {"sync_file_range", "arm_sync_file_range"}});

std::string_view kernel_name_of(std::string_view name, std::span<const NamePair> pairs) {
  const auto pair = std::ranges::find(pairs, name, &NamePair::first);
  return pair == pairs.end() ? name : pair->second;
}

std::string_view strace_name_of(std::string_view name) {
  const auto* const pair = std::ranges::find(renamed, name, &NamePair::second);
  return pair == renamed.end() ? name : pair->first;
}

bool is_variant(std::string_view compat_name, std::string_view name) {
  if (std::ranges::count(variants, NamePair(name, compat_name)) != 0) return true;
  constexpr auto suffixes = std::to_array<std::string_view>({"32", "64", "_64", "_time64"});
  return consume(compat_name, name) && std::ranges::count(suffixes, compat_name) != 0;
}

}  // namespace

std::optional<LinkAddress> system_call_entry(const OpenImage& kernel, std::string_view name, bool is_compat) {
  const SystemCallRules& rules = *kernel.arch->kernel.system_calls;
  name = kernel_name_of(kernel_name_of(name, renamed), rules.renamed);
  const auto named = [&](std::string_view kind) {
    const std::string_view prefix = (is_compat ? rules.compat : rules.native).entry_prefix;
    return kernel.symbols().address_of(fmt::format("{}{}_{}", prefix, kind, name));
  };
  const auto of_its_own = is_compat ? named("compat_sys") : std::nullopt;
  return of_its_own ? of_its_own : named("sys");
}

std::vector<Instruction> dispatcher_with_copy(OpenImage& kernel, const Position& entry, bool is_compat) {
  const SystemCallRules& rules = *kernel.arch->kernel.system_calls;
  // __x64_sys_read is called by x64_sys_call, unless the kernel goes through a table.
  const std::string name = fmt::format("{}sys_call", (is_compat ? rules.compat : rules.native).entry_prefix.substr(2));
  const auto address = kernel.symbols().address_of(name);
  const Symbol* dispatcher = address ? kernel.symbols().function_at(*address) : nullptr;
  if (dispatcher == nullptr) return {};
  const FlowGraph flow = FlowGraph::build(kernel, kernel.refusals().tables(), *dispatcher, {});
  const auto calls_entry = [&](const Instruction& one) { return one.decoded.target == entry.symbol->address; };
  if (std::ranges::any_of(flow.instructions, calls_entry)) return {};
  // Only DWARF tells that from a function that is not called at all.
  if (!entry.unit) return flow.instructions;
  // The entry of a call without arguments is an alias, and DWARF knows it by its other name.
  const Sites sites =
      resolve_sites(kernel, {.place = {.function = entry.function_name(entry.real)}}, {}).value_or(Sites());
  const auto is_copy = [&](const ResolvedSite& site) { return site.position.symbol_name == name; };
  return std::ranges::any_of(sites, is_copy) ? flow.instructions : std::vector<Instruction>();
}

std::string similar_system_calls(const OpenImage& kernel, std::string_view name) {
  SimilarNames similar(name);
  for (const auto& [number, other] : system_call_names(kernel.arch->kernel.system_calls->native)) {
    if (system_call_entry(kernel, other)) similar.consider(other);
  }
  return similar.suggestion();
}

SystemCallNumbers::SystemCallNumbers(const Arch& arch)
    : native_(system_call_names(arch.kernel.system_calls->native)),
      compat_(system_call_names(arch.kernel.system_calls->compat)) {}

std::string SystemCallNumbers::name_of(std::int32_t number, bool is_compat) const {
  const auto& names = is_compat ? compat_ : native_;
  const auto name = names.find(number);
  return name == names.end() ? fmt::format("syscall_{}", number) : std::string(name->second);
}

std::vector<std::int32_t> SystemCallNumbers::numbers_of(std::string_view name, bool is_compat) const {
  name = strace_name_of(name);
  std::vector<std::int32_t> numbers;
  for (const auto& [number, other] : is_compat ? compat_ : native_) {
    if (other == name || (is_compat && is_variant(other, name))) numbers.push_back(number);
  }
  return numbers;
}

const SystemCallNumbers& host_system_calls() {
  static const SystemCallNumbers numbers(host_arch());
  return numbers;
}

}  // namespace probeline
