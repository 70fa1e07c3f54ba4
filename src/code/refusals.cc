#include "code/refusals.h"

#include <array>

#include "code/instructions.h"

namespace probeline {
namespace {

struct Wording {
  std::string_view name;
  std::string_view explanation;
};

constexpr std::array<Wording, 14> wordings{{
    {"init text", "init and exit code is outside the kernel's text, and freed after boot"},
    {"blacklisted", "the kernel's kprobe blacklist covers it"},
    {"notrace", "the function is notrace, and this kernel allows no probe in such a one"},
    {"jump label", "the kernel patches the instruction of a static key"},
    {"static call", "the kernel patches the instruction of a static call"},
    {"BUG site", "the instruction is the trap of a BUG or WARN"},
    {"ftrace site", "ftrace patches the instruction"},
    {"exception table", "the instruction is allowed to fault"},
    {"unsteppable instruction", "the kernel cannot run the instruction out of line"},
    {"CFI check", "the kernel rewrites the check of an indirect call's type at boot"},
    {"long call", "the kernel emulates this call with a wrong return address, and would crash"},
    {"exclusive sequence", "a probe between an exclusive load and its store makes the store fail for ever"},
    {"signed branch", "this kernel sends a probed jle or jg the wrong way"},
    {"no code", "the debug file has no instructions, so a probe that would crash the kernel cannot be told"},
}};

bool is_in(const FlatArray<Range>& ranges, LinkAddress address) {
  const Range* above = std::ranges::upper_bound(ranges, address, {}, &Range::low);
  return above != ranges.begin() && above[-1].holds(address);
}

bool is_in(const FlatArray<LinkAddress>& sites, LinkAddress address) {
  return std::ranges::binary_search(sites, address);
}

KernelTables load_tables(const Image& image) {
  if (image.kind == Image::Kind::program || !image.binary) return {};
  if (auto cached = image.cache.load<KernelTables>("refusals")) return *cached;
  KernelTables tables = KernelTables::read(image);
  image.cache.save("refusals", tables);
  return tables;
}

}  // namespace

std::string_view name_of(Refusal refusal) { return wordings.at(static_cast<std::size_t>(refusal)).name; }
std::string_view explain(Refusal refusal) { return wordings.at(static_cast<std::size_t>(refusal)).explanation; }

RefusalCheck::RefusalCheck(const Image& image, const RefusalCheck* kernel)
    : image_(image),
      tables_(load_tables(image)),
      checks_notrace_(kernel != nullptr ? kernel->checks_notrace_ && image.binary : !tables_.checks_notrace.empty()),
      misjudges_signed_branches_(!(kernel != nullptr ? kernel->tables_ : tables_).misjudges_signed_branches.empty()) {}

/// The kernel judges `f.isra.0` by the `f` with the lowest address, even if that is another file's.
std::vector<const Symbol*> RefusalCheck::originals_of(const Symbol& clone) const {
  const std::string_view name = image_.symbols().name(clone);
  return symbol_stem(name) == name ? std::vector<const Symbol*>() : image_.symbols().named(symbol_stem(name));
}

bool RefusalCheck::is_blacklisted(LinkAddress address, const Symbol* symbol) const {
  if (is_in(tables_.blacklist, address)) return true;
  const auto originals = symbol == nullptr ? std::vector<const Symbol*>() : originals_of(*symbol);
  return !originals.empty() && is_in(tables_.blacklist, originals.front()->address);
}

bool RefusalCheck::lacks_ftrace_site(const Symbol& symbol) const {
  const LinkAddress* site = std::ranges::lower_bound(tables_.ftrace_sites, symbol.address);
  return site == tables_.ftrace_sites.end() || *site - symbol.address >= symbol.kallsyms_size;
}

bool RefusalCheck::is_notrace(const Symbol& symbol) const {
  if (!checks_notrace_ || !lacks_ftrace_site(symbol)) return false;
  const auto originals = originals_of(symbol);
  // A module's clone without its original could be judged by a function of the kernel or of any other module.
  if (originals.empty()) return image_.kind == Image::Kind::kernel || !contains(image_.symbols().name(symbol), ".");
  return lacks_ftrace_site(*originals.front());
}

bool RefusalCheck::is_patched(LinkAddress address) const { return is_in(tables_.patched, address); }

std::optional<Refusal> RefusalCheck::of_kernel_instruction(LinkAddress address) const {
  const Arch& arch = *image_.arch;
  const auto instruction = arch.decode(image_.bytes_at(address), address);
  if (!instruction) return std::nullopt;
  if (misjudges_signed_branches_ && instruction->flow == DecodedInstruction::Flow::branch) {
    const FlagCondition condition = arch.lift(image_.bytes_at(address), address).front().condition;
    if (condition == FlagCondition::greater || condition == FlagCondition::not_greater) return Refusal::signed_branch;
  }
  if (is_patched(address)) return std::nullopt;
  if (!instruction->can_step) return Refusal::instruction;
  const std::uint8_t call_size = arch.kernel.emulated_call_size;
  if (instruction->flow == DecodedInstruction::Flow::call && call_size != 0 && instruction->size != call_size)
    return Refusal::long_call;
  return is_in_exclusive_sequence(image_, address) ? std::optional(Refusal::exclusive_sequence) : std::nullopt;
}

std::optional<Refusal> RefusalCheck::at(LinkAddress address) const {
  if (!image_.binary) return std::nullopt;
  if (!image_.is_in_kernel()) {
    const auto instruction = image_.arch->decode(image_.bytes_at(address), address);
    if (instruction && !instruction->takes_uprobe) return Refusal::instruction;
    return is_in_exclusive_sequence(image_, address) ? std::optional(Refusal::exclusive_sequence) : std::nullopt;
  }
  if (!tables_.text.empty() && !is_in(tables_.text, address)) return Refusal::outside_text;
  const auto nearest = image_.symbols().nearest(address);
  const Symbol* symbol = nearest.empty() ? nullptr : &nearest.front();
  if (is_blacklisted(address, symbol)) return Refusal::blacklisted;
  if (symbol != nullptr && is_notrace(*symbol)) return Refusal::notrace;
  if (is_in(tables_.jump_labels, address)) return Refusal::jump_label;
  if (is_in(tables_.static_calls, address)) return Refusal::static_call;
  if (is_in(tables_.bug_sites, address)) return Refusal::bug_site;
  if (image_.arch->kernel.refuses_ftrace_sites && is_in(tables_.ftrace_sites, address)) return Refusal::ftrace_site;
  if (image_.arch->kernel.refuses_fault_fixups && is_in(tables_.fault_fixups, address)) return Refusal::fault_fixup;
  if (is_in(tables_.cfi_checks, address) || (symbol != nullptr && image_.symbols().name(*symbol).starts_with("__cfi_")))
    return Refusal::cfi_check;
  return of_kernel_instruction(address);
}

}  // namespace probeline
