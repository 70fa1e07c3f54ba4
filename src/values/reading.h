// One value of a hit: what the program stores for it, and how those bytes are shown.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "probeline/trace.h"
#include "resolve/markers.h"
#include "resolve/open_image.h"
#include "resolve/site.h"
#include "variables/fetch.h"

namespace probeline {

struct Rendering;

struct Reading {
  enum class Shape {
    missing,
    signed_integer,
    unsigned_integer,
    hex,
    pointer,
    boolean,
    enumeration,
    floating,
    text,
    comm,
    record,
    array
  };
  std::string name;
  Shape shape = Shape::missing;
  Expression expression;   ///< The value or, for a text, its address.
  std::uint32_t size = 0;  ///< The scalar has this many bytes, or a text at most.
  bool is_return_value = false;
  bool is_untyped = false;    ///< A whole register or word, which may hold a narrower value.
  bool is_cut_short = false;  ///< An aggregate has more parts than these.
  bool is_bounded = false;    ///< A text is an array, which need not have a NUL.
  Extent extent;              ///< Only a text has this.
  Type type;
  Error why_missing;
  std::vector<Reading> parts;
  const Rendering* rendering = nullptr;
  std::vector<Reading> extras;  ///< What the rendering needs besides the value.
  Enumerators flags;            ///< These name the bits, where the type does not.
  OpenImage* image = nullptr;   ///< That the site is in, for the names of symbols and flags.
  std::uint32_t offset = 0;     ///< This is its place in the record.
  std::uint32_t tag = 0;        ///< The planner's own, to tell its readings apart by.
};

/// Of the argument it takes the name and the cast. Only a cast that does not fit is an error.
Result<Reading> plan_reading(const Fetch& fetch, const Argument& argument, OpenImage* image = nullptr);
Reading missing_reading(std::string name, Error why);
/// Makes a text a pointer.
void show_only_address(Reading& text);
/// The argument has tracefs's own syntax: `%di`, `$retval`, `$arg2`, `+8(%si):u32`, `@jiffies`.
Result<Reading> plan_raw_reading(OpenImage& image, const ResolvedSite& site, const Argument& argument);
Reading plan_marker_operand(const MarkerOperand& operand, const Image& image);
/// It has the type of the site's function, and is plain hex without debug information or BTF.
Reading plan_return_value(OpenImage& image, const ResolvedSite& site);
/// A scalar of a tracefs type such as `s32`, from its value or, for `string`, its address.
Result<Reading> plan_cast(const Expression& value, std::string_view type);

/// Why nothing of it can be read, if so.
Result<void> availability(const Reading& reading);
/// Whether it is a buffer that its call fills. `emit_reading` then only notes where that is, which shows as a pointer.
inline bool is_output(const Reading& reading) {
  return reading.shape == Reading::Shape::text && reading.extent.kind == Extent::Kind::output;
}
Value decode_value(const Reading& reading, Bytes record);

/// This needs no program. Of a text it gives the address. Nothing if no part of it is known.
std::optional<Value> evaluate_reading(const Reading& reading, const KnownState& state);
/// In quotes, and with escapes for all but printable ASCII.
std::string as_c_string(std::string_view bytes);
/// A scalar that is known already.
Value show_scalar(const Reading& reading, std::uint64_t number);

/// Every record starts with this.
struct RecordHeader {
  std::uint32_t site;
  std::uint32_t cpu;
  std::uint64_t time_ns;
  std::int32_t tid;
  std::int32_t pid;
  std::array<char, 16> comm;
};
Task task_of(Bytes record);

/// In the record, each scalar and text starts with this.
struct Slot {
  enum Status : std::uint64_t { fault, whole, only_address };
  std::uint64_t status = fault;
  std::uint64_t number = 0;
};

/// A text that has a length starts with this instead.
struct CountedSlot {
  Slot slot;
  std::int64_t length = 0;  ///< Negative if it is unknown.
  std::uint64_t length_address = 0;
};

}  // namespace probeline
