#include "probeline/symbolize.h"
#include "symbolize/decoder.h"

namespace probeline {

Result<DecodedTrace> decode_trace(Session& session, const Target& target, std::string_view text) {
  if (target.kind != Target::Kind::kernel && target.kind != Target::Kind::module)
    return fail(ErrorKind::invalid, "Only a kernel's traces can be decoded.",
                Advice{"For a program's addresses, use", Control::resolve});
  Workspace& workspace = workspace_of(session);
  OpenImage& kernel = *TRY(workspace.open({}));
  return decode_lines(workspace, kernel, target, parse_trace(text));
}

}  // namespace probeline
