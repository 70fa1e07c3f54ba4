#include "session/log_kernels.h"

#include "base/report.h"
#include "base/text.h"
#include "image/apt_sources.h"

namespace probeline {
namespace {

Advice advice_on_debug_file(const KernelIdentity& kernel) {
  if (!kernel.can_be_fetched()) return {"Give its vmlinux or its debug package with", Control::vmlinux};
  const auto size = listed_size(kernel);
  return {compose("To download {} and the source{}, add", kernel.debug_packages().front(),
                  size ? fmt::format(" ({} MB)", (*size + 500'000) / 1'000'000) : ""),
          Control::fetch};
}

}  // namespace

Result<Workspace*> LogKernels::of(const KernelIdentity& kernel) {
  Workspace* workspace = &own_;
  if (!kernel.may_be(own_.kernel().identity())) {
    auto other = std::make_unique<Workspace>(own_.options());
    if (!TRY(other->become(kernel))) {
      note(own_.options(), "This log is from {}, whose debug file is not here, so its frames get no lines.",
           kernel.name(), advice_on_debug_file(kernel));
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

Result<Workspace*> LogKernels::for_dump(const KernelIdentity& kernel, const std::string& path) {
  is_fixed_ = true;
  if (!own_.options().vmlinux.empty()) return last_;
  last_ = others_.emplace_back(std::make_unique<Workspace>(own_.options())).get();
  if (TRY(last_->become(kernel))) return last_;
  return fail(ErrorKind::not_found, "{} is a dump of {}, whose debug file is not here.", path, kernel.name(),
              advice_on_debug_file(kernel));
}

Result<Workspace*> LogKernels::for_lines(std::span<const TraceLine> lines) {
  // Each one takes a search of the disk, and a log is anybody's text.
  constexpr std::size_t most_kernels = 16;
  const auto naming = std::ranges::find_if(lines, [](const TraceLine& line) { return !line.release.empty(); });
  if (naming == lines.end() || !own_.options().vmlinux.empty() || is_fixed_) return last_;
  // Only arm64 spells it with a small letter.
  const bool seems_arm64 =
      std::ranges::any_of(lines, [](const TraceLine& line) { return contains(line.text, "Call trace:"); });
  KernelIdentity kernel = KernelIdentity::of(naming->release, naming->build, seems_arm64);
  kernel.build_id = naming->build_id;
  if (!known_.contains(kernel) && (kernel.release.empty() || known_.size() == most_kernels)) return last_ = &own_;
  if (!known_.contains(kernel)) known_.emplace(kernel, TRY(of(kernel)));
  return last_ = known_.at(kernel);
}

}  // namespace probeline
