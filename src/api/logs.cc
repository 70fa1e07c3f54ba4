#include "explain/log_explainer.h"
#include "probeline/explain.h"

namespace probeline {
namespace {

Result<void> check_modules(const Workspace& workspace) {
  for (const std::string& path : workspace.options().modules) TRY(ElfFile::open(path));
  return {};
}

Result<void> check_is_kernel(const Target& target) {
  if (target.kind == Target::Kind::kernel || target.kind == Target::Kind::module) return {};
  return fail(ErrorKind::invalid, "Only a kernel's traces can be decoded.",
              Advice{"For a program's addresses, use", Control::resolve});
}

}  // namespace

struct LogReader::State {
  State(Workspace& own, Target given)
      : has_modules(check_modules(own)),
        target(std::move(given)),
        kernels(own),
        decoder(kernels, target),
        explainer(kernels, target) {}
  Result<void> has_modules;
  Target target;
  LogKernels kernels;
  LogDecoder decoder;
  LogExplainer explainer;
};

LogReader::LogReader(Session& session, Target target)
    : state_(std::make_unique<State>(workspace_of(session), std::move(target))) {}
LogReader::LogReader(LogReader&&) noexcept = default;
LogReader::~LogReader() = default;

Result<DecodedTrace> LogReader::decode(std::string_view part) {
  TRY(state_->has_modules);
  TRY(check_is_kernel(state_->target));
  return state_->decoder.decode(part);
}

Result<std::vector<Explanation>> LogReader::explain(std::string_view part, bool is_last) {
  TRY(state_->has_modules);
  // A program is the file for the reports of its own faults.
  TRY(state_->target.kind == Target::Kind::program
          ? state_->kernels.own().open(state_->target).map([](OpenImage* /*image*/) {})
          : check_is_kernel(state_->target));
  return state_->explainer.explain(part, is_last);
}

}  // namespace probeline
