#include "session/log_kernels.h"

#include "base/report.h"

namespace probeline {

Result<Workspace*> LogKernels::of(const KernelIdentity& kernel) {
  const bool is_debians = !kernel.debian_architecture().empty();
  Workspace* workspace = &own_;
  if (!kernel.may_be(own_.kernel().identity())) {
    auto other = std::make_unique<Workspace>(own_.options());
    if (!TRY(other->become(kernel))) {
      note(own_.options(), "This log is from {}, whose debug file is not here, so its frames get no lines.",
           kernel.name(),
           is_debians
               ? Advice{compose("To download linux-image-{}-dbg and the source, add", kernel.release), Control::fetch}
               : Advice{"Give its vmlinux or its debug package with", Control::vmlinux});
      return &own_;
    }
    workspace = others_.emplace_back(std::move(other)).get();
  }
  const auto image = workspace->open({});
  if (image && (*image)->debug && !workspace->kernel().has_source() && !own_.options().fetch)
    note(own_.options(), "The source of {} is not here, so no line is quoted.", kernel.name(),
         workspace->kernel().advice_on_source());
  return workspace;
}

Result<Workspace*> LogKernels::for_lines(std::span<const TraceLine> lines) {
  // Each one takes a search of the disk, and a log is anybody's text.
  constexpr std::size_t most_kernels = 16;
  const auto naming = std::ranges::find_if(lines, [](const TraceLine& line) { return !line.release.empty(); });
  if (naming == lines.end() || !own_.options().vmlinux.empty()) return last_;
  const KernelIdentity kernel = KernelIdentity::of(naming->release, naming->build);
  if (!known_.contains(kernel) && (kernel.release.empty() || known_.size() == most_kernels)) return last_ = &own_;
  if (!known_.contains(kernel)) known_.emplace(kernel, TRY(of(kernel)));
  return last_ = known_.at(kernel);
}

}  // namespace probeline
