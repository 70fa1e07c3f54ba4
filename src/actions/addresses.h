// From the numbers and frames that people paste to an image and a link address.
#pragma once

#include "actions/workspace.h"
#include "stack/trace_text.h"

namespace probeline {

struct ImageAddress {
  Resolver* resolver = nullptr;
  LinkAddress address;
};

/// Whether a number is a run-time address for this target: in a process, or in a kernel whose kallsyms is at hand.
bool takes_runtime_addresses(Workspace& workspace, const Target& target);

Result<ImageAddress> place_number(Workspace& workspace, const Target& target, std::uint64_t number);

/// The symbols that a frame can mean. EINVAL if the name is there with another size, which means another build.
Result<std::vector<const Symbol*>> symbols_of_frame(Resolver& resolver, const TextFrame& frame);

/// The instruction that a frame of a kernel's stack means: for a return address, the call.
Result<Position> locate_frame(Resolver& resolver, const TextFrame& frame);

/// The image that a frame's `[module]` names, or else the target's that has its symbol.
Result<Resolver*> image_of_frame(Workspace& workspace, const Target& target, const TextFrame& frame);

}  // namespace probeline
