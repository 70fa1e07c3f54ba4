// The arguments of a system call as strace shows them: constants by name, and what a descriptor is open on.
#pragma once

#include "causes/failure.h"

namespace probeline {

/// By the name that the kernel gives the parameter.
bool is_descriptor(std::string_view parameter);
/// Adds to the state of a task at a system call's end what an argument is a descriptor of.
void capture_descriptor(Capture& state, KernelTypes& types, std::size_t argument);
/// Gives the arguments their readable form.
void describe_arguments(Call& call, LiveKernel& kernel, const Capture::Values& state);

}  // namespace probeline
