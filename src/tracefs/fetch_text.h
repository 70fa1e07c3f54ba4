// The tracefs back end of a Fetch. tracefs can follow a chain of pointers and cut out bits. It has no arithmetic.
#pragma once

#include <functional>
#include <string>

#include "resolve/markers.h"
#include "tracefs/tracefs.h"
#include "variables/fetch.h"

namespace probeline {

struct FetchSyntax {
  const Arch& arch;
  const Features& features;
  /// The operand for the memory at an address of an image, such as `@_text+16`.
  std::function<Result<std::string>(const Image&, LinkAddress)> static_memory;
};

struct FetchText {
  std::string fetch;
  std::string type;  ///< May be empty.
};

/// Of the argument it takes the cast and `@user`. What tracefs cannot express is ENOTSUP, and a cast that does not fit
/// the type EINVAL.
Result<FetchText> to_fetch_text(const Fetch& fetch, const Argument& argument, const FetchSyntax& syntax);

/// The type that to_fetch_text gives a value of full width.
std::string plain_type(const Fetch& fetch, const Argument& argument, const Features& features);

/// `-4@8(%rbp)` gives `+8(%bp)` and `s32`.
std::optional<FetchText> marker_operand_text(const MarkerOperand& operand, const Arch& arch);

}  // namespace probeline
