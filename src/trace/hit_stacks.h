#pragma once

#include "probeline/trace.h"
#include "resolve/site.h"
#include "stack/code_regions.h"
#include "stack/user_stack.h"
#include "trace/mapping_log.h"
#include "trace/stack_record.h"

namespace probeline {

/// Names the stacks in the records of a trace.
class HitStacks {
 public:
  /// `pid` is the one process that is traced, or 0.
  static Result<HitStacks> open(Workspace& workspace, const StackFeatures& features, int pid);

  /// `site` is null at a return, where the stack starts in the caller.
  void fill(Hit& hit, const StackRecord& layout, Bytes record, const OpenImage& image, const ResolvedSite* site);
  /// Keeps up with the processes while there are no hits.
  void catch_up(std::uint64_t time_ns);

 private:
  struct Known {
    std::vector<CodeRegion> regions;
    std::vector<MappingChange> unopened;
    std::shared_ptr<UserProcess> process;
    bool has_exited = false;
  };

  struct KernelFrames {
    std::vector<StackFrame> frames{{StackFrame::Kind::kernel}};
    bool is_exception_entry = false;
  };

  HitStacks(Workspace& workspace, const StackFeatures& features, MappingLog log)
      : workspace_(workspace), features_(features), log_(std::move(log)), skipped_callers_(workspace) {}

  Known& known(int pid);
  UserProcess& process(int pid);
  /// `alive` is what the process has mapped now, if it is still there.
  CodeRegion region_of(const MappingChange& change, const std::vector<Mapping>& alive);
  const KernelFrames& kernel_frames_at(RuntimeAddress address, bool is_return_address);
  void collect_kernel(std::vector<RuntimeAddress> addresses, const std::optional<StackTop>& top, const OpenImage& image,
                      const ResolvedSite* site, StackCollector& collector);

  Workspace& workspace_;
  StackFeatures features_;
  MappingLog log_;
  SkippedCallers skipped_callers_;
  std::map<int, Known> processes_;
  std::map<std::pair<RuntimeAddress, bool>, KernelFrames> kernel_frames_;
};

}  // namespace probeline
