// From an address to source, and back.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "probeline/address.h"
#include "probeline/result.h"
#include "probeline/session.h"

namespace probeline {

/// One function that is active at an address, and where it has got to. Lists of frames are innermost first.
struct Frame {
  std::string function;
  std::string file;        ///< Empty if unknown.
  std::uint32_t line = 0;  ///< 0 if unknown.
  bool inlined = false;

  friend bool operator==(const Frame&, const Frame&) = default;
};

/// How a probe's address is shown. Its text, read as a spec, leads back to the address.
struct Point {
  enum class Kind {
    entry,      ///< `function@file`, or `function%return@file`
    line,       ///< `function:+line_offset@file`
    file_line,  ///< `@file:line`, for a line that no function owns
    bytes,      ///< `symbol+offset@file`, for an address that starts no line
  };
  Kind kind = Kind::bytes;
  std::string function;           ///< May be an inlined one.
  std::string file;               ///< Empty without debug information.
  std::uint32_t line = 0;         ///< In the file.
  std::uint32_t line_offset = 0;  ///< From the function's declaration.
  std::string symbol;             ///< The ELF symbol that holds the address.
  std::uint64_t offset = 0;       ///< From that symbol.
  bool is_return = false;
};

/// Whose text and event names to produce: ours, or exactly those of `perf probe`.
enum class Style { native, perf };

std::string to_string(const Point& point, Style style = Style::native);

/// The point at an address; ENOENT if no symbol holds it. Where the address starts several lines, an `event` name such
/// as `schedule_L5` picks the one that was asked for.
Result<Point> point_at(Session& session, const Target& target, LinkAddress address, std::string_view event = {});

/// The frames of the instruction at an address; ENOENT if no function holds it. For a return address, pass it minus 1.
Result<std::vector<Frame>> frames_at(Session& session, const Target& target, LinkAddress address);

/// One instruction that a spec stands for.
struct Site {
  LinkAddress address;
  std::string symbol;
  std::uint64_t offset = 0;   ///< From the symbol.
  std::vector<Frame> frames;  ///< The function that the spec means here, then those that it is inlined in.
};

/// Every site of a spec such as `vfs_read:+6` or `fs/open.c:1244`, by address, whether or not the kernel allows a probe
/// there.
Result<std::vector<Site>> find_sites(Session& session, const Target& target, std::string_view spec);

}  // namespace probeline
