// From the calls on a sleeping task's stack to the line that waits.
#pragma once

#include "probeline/point.h"
#include "session/workspace.h"
#include "statements/mapped_function.h"

namespace probeline {

struct WaitPlace {
  std::vector<Frame> frames;  ///< They start at the line that waits.
  std::string access;         ///< What it waits on, as a C expression.
};

class WaitPlaces {
 public:
  /// The innermost call comes first.
  WaitPlace at(std::span<const ImageAddress> calls);

 private:
  MappedFunctions functions_;
};

}  // namespace probeline
