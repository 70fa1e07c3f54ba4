#include "image/kallsyms.h"

#include "base/file.h"

namespace probeline {
namespace {

// A call for each character would be a sixth of the time to the first hit.
std::string_view consume_word(std::string_view& text) {
  const auto is_gap = [](char c) { return static_cast<unsigned char>(c) <= ' '; };
  const auto* const first = std::ranges::find_if_not(text, is_gap);
  const auto* const last = std::find_if(first, text.end(), is_gap);
  text = {last, text.end()};
  return {first, last};
}

}  // namespace

Result<Kallsyms> Kallsyms::read(const std::string& path) {
  Kallsyms kallsyms;
  kallsyms.text_ = std::make_shared<const std::string>(TRY(read_file(path)));
  const std::vector<std::string_view> lines = split_lines(*kallsyms.text_);
  kallsyms.entries_.reserve(lines.size());
  for (std::string_view line : lines) {
    const auto address = parse_hex(consume_word(line));
    const std::string_view type = consume_word(line);
    const std::string_view name = consume_word(line);
    std::string_view module = consume_word(line);
    if (!address || type.size() != 1 || name.empty()) continue;
    consume(module, "[");
    kallsyms.entries_.push_back({{*address}, type.front(), name, before_any(module, "]")});
    if (*address != 0) kallsyms.hides_addresses_ = false;
  }
  if (kallsyms.entries_.empty())
    return fail(ErrorKind::invalid, "{} has no lines of the form ADDRESS TYPE NAME, as kallsyms has.", path);
  // Only the symbols of modules are out of order.
  const auto rest = std::ranges::is_sorted_until(kallsyms.entries_, {}, &Entry::address);
  std::ranges::stable_sort(rest, kallsyms.entries_.end(), {}, &Entry::address);
  std::ranges::inplace_merge(kallsyms.entries_, rest, {}, &Entry::address);
  return kallsyms;
}

std::vector<Kallsyms::Entry> Kallsyms::named(std::string_view name) const {
  std::vector<Entry> found;
  std::ranges::copy_if(entries_, std::back_inserter(found), [&](const Entry& entry) { return entry.name == name; });
  return found;
}

Range Kallsyms::between(std::string_view start, std::string_view end) const {
  const auto low = std::ranges::find(entries_, start, &Entry::name);
  const auto high = std::ranges::find(low, entries_.end(), end, &Entry::name);
  return high == entries_.end() ? Range() : Range{{low->address.value}, {high->address.value}};
}

std::optional<Kallsyms::Entry> Kallsyms::nearest(RuntimeAddress address) const {
  const auto above = std::ranges::upper_bound(entries_, address, {}, &Entry::address);
  if (above == entries_.begin() || hides_addresses_) return std::nullopt;
  const Entry& first_alias = *std::ranges::lower_bound(entries_, above[-1].address, {}, &Entry::address);
  return first_alias.is_code() ? std::optional(first_alias) : std::nullopt;
}

Symbols Kallsyms::symbols_of(std::string_view module) const {
  constexpr std::uint64_t largest_function = 1 << 20;
  Symbols::Builder builder;
  LinkAddress made_up;
  // Linux 7 marks its data as executable, so the types alone do not tell code from it.
  const Range data = module.empty() ? between("__start_rodata", "_sinittext") : Range();
  for (const Entry& entry : entries_) {
    if (entry.module != module) continue;
    made_up = made_up + largest_function;
    const LinkAddress address = hides_addresses_ ? made_up : LinkAddress{entry.address.value};
    // `_text` and its like share an address with the first function, whose name should win.
    const bool is_marker =
        entry.name.starts_with('_') && (entry.name.ends_with("text") || contains(entry.name, "_text_"));
    const auto kind = !entry.is_code() || (data.holds(address) && !is_marker) ? Symbol::Kind::data
                      : is_marker                                             ? Symbol::Kind::label
                                                                              : Symbol::Kind::function;
    builder.add(entry.name, address, 0, kind, entry.type < 'a', address + largest_function);
  }
  return builder.finish();
}

}  // namespace probeline
