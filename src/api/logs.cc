#include "explain/log_explainer.h"
#include "probeline/explain.h"

namespace probeline {
namespace {

Result<void> check_targets(Workspace& workspace, const Target& target) {
  for (const std::string& path : workspace.options().modules) TRY(ElfFile::open(path));
  if (target.kind == Target::Kind::kernel || target.kind == Target::Kind::module) return {};
  return fail(ErrorKind::invalid, "Only a kernel's traces can be decoded.",
              Advice{"For a program's addresses, use", Control::resolve});
}

}  // namespace

struct LogReader::State {
  State(Workspace& own, Target given)
      : workspace(own), target(std::move(given)), kernels(own), decoder(kernels, target), explainer(kernels, target) {}
  Workspace& workspace;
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
  TRY(check_targets(state_->workspace, state_->target));
  return state_->decoder.decode(part);
}

Result<std::vector<Explanation>> LogReader::explain(std::string_view part, bool is_last) {
  TRY(check_targets(state_->workspace, state_->target));
  return state_->explainer.explain(part, is_last);
}

}  // namespace probeline
