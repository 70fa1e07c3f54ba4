// Many probes with one program. The kernel does not tell that program which probe has fired, so it goes by where in its
// page the instruction is, which no loader changes.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "bpf/attach.h"
#include "bpf/site_program.h"

namespace probeline::bpf {

struct SiteProbe {
  Hook hook;
  SiteProgram body;
  const void* owner = nullptr;  ///< Unless it is null, the probe may be dropped, with all others of this owner.
};

using Batch = std::vector<std::size_t>;  ///< The indexes of probes that can share a program.

/// What the low bits of the instruction pointer can be at a probe; nothing if that is not known.
std::vector<std::uint64_t> keys_of(const SiteProbe& probe);

/// Each probe is in one batch, perhaps alone.
std::vector<Batch> group_into_batches(std::span<const SiteProbe> probes);

/// Goes on with the body of the probe that has fired, and falls through where that does.
void emit_dispatch(SiteProgram& program, std::span<const SiteProbe> probes, const Batch& batch, Label if_none);

}  // namespace probeline::bpf
