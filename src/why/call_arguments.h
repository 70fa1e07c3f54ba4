// The arguments of a system call whose start no probe has seen.
#pragma once

#include "follow/follower.h"
#include "waits/waiting_threads.h"

namespace probeline {

/// These come from the thread's registers, so a text is only its address.
std::vector<Value> arguments_in_registers(Workspace& workspace, Follower& follower, const std::string& system_call,
                                          const WaitingThread& thread);

}  // namespace probeline
