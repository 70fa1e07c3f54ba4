#pragma once

#include "probeline/stack.h"
#include "stack/address_space.h"
#include "stack/jit_map.h"

namespace probeline {

/// What it takes to name the frames of one process.
struct UserProcess {
  UserProcess(int id, std::vector<CodeRegion> regions) : reader(id), space(std::move(regions)), jit(id) {}

  int reader;  ///< The thread through which its memory is read.
  AddressSpace space;
  JitMap jit;
};

/// Unwinds a snapshot, and gives the collector its native, JIT and label frames in the order of the calls. Frames whose
/// stack pointer is not above `floor` are left out.
void collect_user_frames(UserProcess& process, const Snapshot& snapshot, const StackFeatures& features,
                         StackCollector& collector, std::uint64_t floor = 0);

}  // namespace probeline
