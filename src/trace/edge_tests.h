// Tells in BPF whether control is passing along the edge that a site stands for.
#pragma once

#include <vector>

#include "bpf/batch.h"
#include "resolve/site.h"
#include "session/workspace.h"

namespace probeline {

class EdgeTests {
 public:
  /// Falls through if this is one of the times that are meant.
  Result<void> emit_test(bpf::SiteProgram& program, OpenImage& image, const Passage& passage, bpf::Label otherwise);

  /// The probes that those tests rely on: each leaves a note that its call was made, for the test behind it to take.
  Result<std::vector<bpf::SiteProbe>> probes_at_calls(Workspace& workspace) const;

 private:
  Descriptor notes_;
  std::vector<ImageAddress> calls_;  ///< Each test has one.
};

}  // namespace probeline
