// From the frames and addresses that people paste to an image and a link address.
#pragma once

#include "kernel_log/log_text.h"
#include "resolve/site.h"
#include "session/numbers.h"

namespace probeline {

/// The symbols that a frame can mean. EINVAL if the name is there with another size, which means another build.
Result<std::vector<const Symbol*>> symbols_of_frame(OpenImage& image, const TextFrame& frame);

/// The instruction that a frame of a kernel's stack means: for a return address, the call.
Result<Position> locate_frame(OpenImage& image, const TextFrame& frame);

/// The site has its scope and line. A warning says its own.
ResolvedSite site_of_frame(const OpenImage& image, const Position& position, const TextFrame& frame);

/// A sentence if it is open whether the frame's address is exact, and the line depends on that; else empty.
std::string doubt_about(OpenImage& image, const Position& position, const TextFrame& frame);

/// The image that a frame's `[module]` names, or else the target's that has its symbol.
Result<OpenImage*> image_of_frame(Workspace& workspace, const Target& target, const TextFrame& frame);

/// Nothing if the text is no hex number, or the name of a symbol.
std::optional<std::uint64_t> number_in(Workspace& workspace, const Target& target, std::string_view text);
/// A number, or `SYMBOL+OFFSET[/SIZE] [MODULE]`.
Result<ImageAddress> place_text(Workspace& workspace, const Target& target, std::string_view text);

}  // namespace probeline
