// From Linux 5.13 on, x86-64 does not run a probed branch but works out where it goes. Until commit 8924779df820 it got
// `jle` and `jg` wrong. Distributions carry back both changes, so the kernel's own routine is asked, in an interpreter.
#pragma once

#include <functional>
#include <optional>

#include "base/flat_array.h"
#include "probeline/address.h"

namespace probeline {

/// From an address of the image to the end of its section.
using ImageReader = std::function<Bytes(LinkAddress)>;

/// Whether `kprobe_emulate_jcc`, at `routine`, takes a `jle` just when the processor does. Nothing if it has
/// instructions that the interpreter lacks.
std::optional<bool> x86_64_emulates_jle(const ImageReader& bytes_at, LinkAddress routine);

}  // namespace probeline
