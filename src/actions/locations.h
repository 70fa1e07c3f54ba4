// How a site is written in a tracefs line.
#pragma once

#include <string>

#include "actions/workspace.h"

namespace probeline {

/// `_text+N` is immune to KASLR and to duplicate names; `symbol+N` is what a person can read.
enum class Anchor { text, symbol };

/// An ambiguous symbol is never used.
Result<KernelLocation> kernel_location_of(const Resolver& resolver, const Position& position, Anchor anchor);
Result<UserLocation> user_location_of(const Image& image, LinkAddress address);

/// Whichever of those fits the image: `_text+N`, `SYMBOL+N`, `MODULE:SYMBOL+N` or `PATH:0xOFFSET`.
Result<std::string> location_of(const Resolver& resolver, const Position& position, Anchor anchor);

/// The operand with which the probe at a position reads memory of an image: `@_text+N`, `@SYMBOL+N` or `@+OFFSET`.
Result<std::string> static_memory_of(Workspace& workspace, const Image& image, LinkAddress address,
                                     const Position& position, Anchor anchor);

/// What `-l` and `--add` show after "in": a module's name or a program's path, and nothing for the kernel.
std::string image_label(const Image& image);

}  // namespace probeline
