// A function's argument registers, kept from its entry for the sites further on. That gives the parameters that the
// compiler describes only by what they were then (DW_OP_entry_value), and those at a return.
#pragma once

#include <map>
#include <vector>

#include "bpf/batch.h"
#include "session/workspace.h"

namespace probeline {

class EntryValues {
 public:
  /// Call the first before a site's program is written, and the second after.
  void offer(bpf::SiteProgram& program, OpenImage& image, const Position& position);
  Result<void> note_use(const bpf::SiteProgram& program, const Position& position);
  /// Each function whose values are used gets one at its entry. Attach them last: an entry may be a return instruction,
  /// and the kernel runs its latest probe first.
  Result<std::vector<bpf::SiteProbe>> probes(Workspace& workspace) const;

 private:
  struct Function {
    OpenImage* image;
    Position entry;
    std::uint32_t number;
    bool is_used = false;
  };
  static Position entry_of(OpenImage& image, const Position& position);
  int map();

  Result<Descriptor> map_ = fail(Error());  ///< It takes 2 MB of the kernel's memory, so it is made when first used.
  std::map<const Symbol*, Function> functions_;  ///< The key is the symbol of a site.
};

}  // namespace probeline
