// How the running kernel is told of an address: by a symbol that it knows, or by a file.
#pragma once

#include <string>

#include "resolve/open_image.h"

namespace probeline {

/// Without a `symbol`, the offset is an address.
struct KernelLocation {
  std::string module;
  std::string symbol;
  std::uint64_t offset = 0;

  std::string full_symbol() const { return module.empty() ? symbol : module + ":" + symbol; }
};

struct UserLocation {
  std::string path;
  FileOffset offset;
};

/// `_text+N` is immune to KASLR and to duplicate names; `symbol+N` is what a person can read.
enum class Anchor { text, symbol };

/// An ambiguous symbol is never used.
Result<KernelLocation> kernel_location_of(const OpenImage& image, const Position& position, Anchor anchor);
Result<UserLocation> user_location_of(const Image& image, LinkAddress address);

/// The symbol that kernel addresses are written from: `_text`, or else `_stext`. Null if the image has neither.
const Symbol* text_symbol(const OpenImage& kernel);
/// Without CONFIG_KALLSYMS_ALL a running kernel knows only the names of its code. True if the image does not tell.
bool kallsyms_has_data(const Image& kernel);

/// Whether the name means this symbol alone, and tracefs would read it as one word: it has no quoting.
bool has_unique_name(const Symbols& symbols, const Symbol& symbol);

/// How results name an image: a module's name or a program's path, and nothing for the kernel.
std::string image_label(const Image& image);

}  // namespace probeline
