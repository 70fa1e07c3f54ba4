// Explains one report, with the images of the kernel that wrote it.
#pragma once

#include "explain/dumped_kernel.h"

namespace probeline {

/// `dumped` is null unless the kernel has stopped at this report. False if not even the first frame is in an image.
bool explain_report(BootDecoder& decoder, MappedFunctions& functions, DumpedKernel* dumped, LoggedReport& report,
                    Explanation& explanation);

}  // namespace probeline
