#include "resolve/markers.h"

#include <bit>

#include "base/cursor.h"
#include "image/notes.h"
#include "resolve/entry_sites.h"

namespace probeline {
namespace {

constexpr std::uint32_t marker_note_type = 3;

std::vector<std::string> split_operands(std::string_view text) {
  std::vector<std::string> operands;
  for (const std::string_view word : split(text)) {
    // arm64 has a space inside an operand: `8@[sp, 16]`.
    if (operands.empty() || !operands.back().ends_with(',')) operands.emplace_back();
    operands.back() += word;
  }
  return operands;
}

/// `name(%rip)`, `name+8(%rip)` or `8+name(%rip)`. A static's name may stand for several.
std::optional<LinkAddress> variable_in(std::string_view operand, const Image& image) {
  if (!operand.ends_with("(%rip)")) return std::nullopt;
  std::uint64_t address = 0;
  std::size_t symbols = 0;
  for (const std::string_view part : split(before_any(operand.substr(operand.find('@') + 1), "("), "+")) {
    const std::vector<const Symbol*> named = image.symbols().named(part);
    if (named.size() != 1 && !parse_number(part)) return std::nullopt;
    address += named.size() == 1 ? named.front()->address.value : *parse_number(part);
    symbols += named.size();
  }
  return symbols == 1 ? std::optional(LinkAddress{address}) : std::nullopt;
}

}  // namespace

MarkerOperand parse_marker_operand(const std::string& text, const Arch& arch) {
  const std::size_t at = text.find('@');
  const auto size = at == std::string::npos ? 8 : parse_signed(text.substr(0, at));
  if (!size || *size < -8 || *size > 8 || !std::has_single_bit(static_cast<std::uint64_t>(std::abs(*size))))
    return {text};
  return {text, arch.parse_operand(text.substr(at + 1)),
          fmt::format("{}{}", *size < 0 ? 's' : 'u', std::abs(*size) * 8)};
}

Result<std::vector<Marker>> markers_matching(OpenImage& image, const Place& place) {
  std::vector<Marker> markers;
  if (image.layout() == nullptr) return markers;
  const Buffer notes = TRY(image.layout()->contents(".note.stapsdt"));
  const Section* base = image.layout()->find_section(".stapsdt.base");
  for (const Note& entry : TRY(parse_notes(notes.all(), 4))) {
    if (entry.owner != "stapsdt" || entry.type != marker_note_type) continue;
    Cursor cursor(entry.description);
    const LinkAddress address{cursor.u64()};
    const LinkAddress base_when_noted{cursor.u64()};
    const LinkAddress semaphore{cursor.u64()};
    Marker marker{.provider = std::string(cursor.text()), .name = std::string(cursor.text())};
    for (const std::string& text : split_operands(cursor.text())) {
      MarkerOperand& operand = marker.operands.emplace_back(parse_marker_operand(text, *image.arch));
      if (!operand.type.empty()) operand.variable = variable_in(text, image);
    }
    if (cursor.failed()) return fail(ErrorKind::damaged, "A marker's note in {} is cut short.", image.name);
    if (!glob_matches(place.provider, marker.provider) || !glob_matches(place.function, marker.name)) continue;

    // Prelinking moves the sections and leaves the notes alone.
    const std::uint64_t moved = base == nullptr ? 0 : base->address - base_when_noted;
    if (semaphore.value != 0) marker.semaphore = image.to_file_offset(semaphore + moved);
    if (auto site = address_site(image, address + moved)) {
      marker.site = std::move(*site);
    } else if (image.to_file_offset(address + moved)) {
      // A stripped program keeps its notes, and a uprobe needs no symbol.
      static constexpr Symbol start_of_image{};
      marker.site.position = {.address = address + moved, .symbol = &start_of_image};
    } else {
      continue;  // The linker discarded its function.
    }
    markers.push_back(std::move(marker));
  }
  return markers;
}

}  // namespace probeline
