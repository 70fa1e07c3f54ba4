// Who has the port, the lock, the mount or the file. The deciding function gives the object. Its own state has to show
// that it makes this error, and then the tasks are searched for it.
#pragma once

#include "causes/failure.h"

namespace probeline {

/// The structures that can be the cause of an error.
std::vector<std::string_view> tags_held_for(int error);

Cause find_holders(const Failed& failed);

}  // namespace probeline
