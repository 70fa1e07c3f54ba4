// Which line of a sleeping task's stack is the one that waits, and what it waits on.
#pragma once

#include "statements/mapped_function.h"

namespace probeline {

/// The scheduler and the locks are how a line waits, and not where.
bool is_how_to_wait(const OpenImage& image, const Position& position);

/// What a call that waits was given, such as `&inode->i_rwsem`, by the names of `scope` if it has any. For a call of
/// the scheduler itself, that is the queue which the function has joined. It is empty if it is not known.
std::string object_of_wait(MappedFunction& code, std::uint32_t call, std::uint32_t scope);

}  // namespace probeline
