// The arguments of a system call as strace shows them: constants by name, and what a descriptor is open on.
#pragma once

#include "causes/failure.h"

namespace probeline {

/// By the name that the kernel gives the parameter.
bool is_descriptor(std::string_view parameter);
/// Adds to the state of a task at a system call's end what an argument is a descriptor of.
void capture_descriptor(Capture& state, KernelTypes& types, std::size_t argument);
/// Gives the arguments their readable form.
void describe_arguments(Call& call, KernelState& kernel, const Capture::Values& state);
/// The same for a call that is still under way. The function takes an argument's place.
void describe_arguments(std::string_view system_call, std::vector<Value>& arguments,
                        const std::function<std::string(std::size_t)>& name_of_descriptor);
/// As /proc/PID/fd has it, for a task with that root.
std::string name_of_file(const KernelObject& file, const KernelPath& root);

}  // namespace probeline
