// BTF beside DWARF, for the parameters of every function.
#include <fmt/format.h>

#include <map>

#include "btf/parameters.h"
#include "library_checks.h"
#include "session/workspace.h"
#include "variables/site_variables.h"

namespace probeline::checks {
namespace {

/// Those of a made-up machine, in which no two registers or words are alike.
std::optional<std::uint64_t> sample_value(const Fetch& fetch) {
  const auto scramble = [](std::uint64_t number) { return (number + 1) * 0x9e3779b97f4a7c15; };
  const auto value = value_of(fetch);
  return value ? evaluate(*value, {scramble, [&](std::uint64_t address, std::uint64_t) { return scramble(address); }})
               : std::nullopt;
}

/// BTF has one of the many entries that a kernel's DWARF has for a type.
std::string outline_of(const Type& type) {
  const std::string sign = type.is_signed() ? "signed" : "unsigned";
  return fmt::format("{} of {} bytes", type.kind() == Type::Kind::integer ? sign : type.name(), type.size());
}

class BtfComparison {
 public:
  explicit BtfComparison(OpenImage& image) : image_(image) {}

  void add(const Symbol& symbol) {
    const auto position = image_.locate(symbol.address);
    if (!position || position->real == none || !position->is_at_entry() || position->is_in_piece) return;
    const ResolvedSite site{*position, position->real, {}, 0, true};
    auto variables = VariablesAt::open(image_, site);
    // Assembly has an entry without a declaration.
    if (!variables || position->unit->function_of(position->real).declaration.line == 0) return;
    const auto by_btf = image_.btf().value()->of(symbol);
    ++counts_[by_btf ? "functions that BTF gives" : "functions refused: " + by_btf.error().cause];
    if (!by_btf) return;
    std::vector<VariablesAt::Visible> parameters = variables->locals();
    std::erase_if(parameters, [](const VariablesAt::Visible& one) { return !one.variable->is_parameter; });
    for (std::size_t index = 0; const Variable& parameter : (*by_btf)->variables) {
      // A weak default or a fortified wrapper declares the same function with other names.
      auto same = std::ranges::find(parameters, parameter.name, [](const auto& one) { return one.variable->name; });
      const bool is_renamed = same == parameters.end();
      if (is_renamed && index < parameters.size()) same = parameters.begin() + static_cast<std::ptrdiff_t>(index);
      ++index;
      const std::string verdict = same == parameters.end()
                                      ? "DIFFERENT in their number"
                                      : judge(parameter, same->fetch) + (is_renamed ? ", under another name" : "");
      if (verdict.starts_with("DIFFERENT")) fmt::print("{}: {}: {}\n", position->symbol_name, parameter.name, verdict);
      ++counts_["parameters " + verdict];
    }
  }

  bool conclude() const {
    for (const auto& [what, count] : counts_) fmt::print("{:7} {}\n", count, what);
    return counts_.contains("parameters with the same place and type") &&
           std::ranges::none_of(counts_, [](const auto& count) { return contains(count.first, "DIFFERENT"); });
  }

 private:
  static std::string judge(const Variable& parameter, const Fetch& by_dwarf) {
    const Fetch by_btf{parameter.type(), parameter.storage_in(0)};
    if (!sample_value(by_btf)) return "refused";
    if (outline_of(by_btf.type) != outline_of(by_dwarf.type)) return "DIFFERENT in their type";
    if (!sample_value(by_dwarf)) return "with the same type, which DWARF gives no place";
    return sample_value(by_btf) == sample_value(by_dwarf) ? "with the same place and type" : "DIFFERENT in their place";
  }

  OpenImage& image_;
  std::map<std::string, std::size_t> counts_;
};

}  // namespace

bool compare_btf(const std::string& vmlinux) {
  Workspace workspace({.vmlinux = vmlinux});
  OpenImage& image = *workspace.open({}).value();
  BtfComparison comparison(image);
  for (const Symbol& symbol : image.symbols().all()) {
    if (symbol.kind == Symbol::Kind::function && image.symbols().function_at(symbol.address) == &symbol)
      comparison.add(symbol);
  }
  return comparison.conclude();
}

}  // namespace probeline::checks
