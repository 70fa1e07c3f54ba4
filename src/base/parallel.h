#pragma once

#include <cstddef>
#include <functional>

namespace probeline {

/// Calls `work` with each number below `count`, on all cores, and returns when all are done. `report`, if given, hears
/// how many are done, on the calling thread only. What `work` throws, such as std::bad_alloc, is thrown again there.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work,
                  const std::function<void(std::size_t)>& report = {});

}  // namespace probeline
