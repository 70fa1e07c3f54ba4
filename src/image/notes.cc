// A note is three 32-bit words (owner's size, description's size, type), the owner, and the description. The last two
// each start on a multiple of the container's alignment, which is 8 for GNU properties and 4 for nearly all else.
#include "image/notes.h"

#include <elf.h>
#include <fmt/ranges.h>

#include "base/cursor.h"

namespace probeline {

Result<std::vector<Note>> parse_notes(Bytes bytes, std::uint64_t alignment, std::endian order) {
  const std::uint64_t step = alignment == 8 ? 8 : 4;
  Cursor cursor(bytes);
  const auto word = [&] { return order == std::endian::native ? cursor.u32() : __builtin_bswap32(cursor.u32()); };
  const auto align = [&] { cursor.skip(std::min(-cursor.offset() % step, cursor.remaining())); };
  std::vector<Note> notes;
  const std::size_t before_padding = as_text(bytes).find_last_not_of('\0') + 1;
  while (cursor.offset() < before_padding) {
    const std::uint64_t start = cursor.offset();
    const std::uint32_t owner_size = word();
    const std::uint32_t description_size = word();
    Note note{.type = word()};
    const std::string_view owner = as_text(cursor.bytes(owner_size));
    note.owner = owner.substr(0, owner.find('\0'));
    align();
    note.description = cursor.bytes(description_size);
    align();
    if (cursor.failed()) return fail(ErrorKind::damaged, "the note at byte {} claims more bytes than there are", start);
    notes.push_back(note);
  }
  return notes;
}

Result<std::string> build_id_in_notes(Bytes bytes, std::uint64_t alignment, std::endian order) {
  for (const Note& note : TRY(parse_notes(bytes, alignment, order))) {
    if (note.owner == "GNU" && note.type == NT_GNU_BUILD_ID) return to_hex(note.description);
  }
  return "";
}

std::string to_hex(Bytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

}  // namespace probeline
