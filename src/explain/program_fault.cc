#include "explain/program_fault.h"

#include "base/path.h"
#include "explain/code_bytes.h"
#include "explain/culprit.h"

namespace probeline {
namespace {

constexpr std::uint64_t smallest_page = 4096;

std::optional<LinkAddress> address_of(const ProgramFault& fault, const Image& image) {
  if (fault.is_in_file) return image.from_file_offset({*fault.offset});
  // The mapping is that of the segment with the code, which starts at a whole page.
  const Section* text = image.layout() != nullptr ? image.layout()->find_section(".text") : nullptr;
  for (const Segment& segment : image.segments) {
    const std::uint64_t start = segment.address.value / smallest_page * smallest_page;
    const std::uint64_t size =
        (segment.address.value + segment.memory_size + smallest_page - 1) / smallest_page * smallest_page - start;
    if (text != nullptr && text->address.value - start < size && size == fault.mapping_size)
      return LinkAddress{start + *fault.offset};
  }
  return std::nullopt;
}

/// The bytes around an instruction may be those of the padding between two sections.
bool has_code(const Image& image, LinkAddress address, const LoggedReport& report) {
  for (std::size_t index = 0; index < report.code.size(); ++index) {
    const Bytes bytes = image.bytes_at(address + index - report.code_offset);
    if (bytes.empty() ? index == report.code_offset : bytes.front() != report.code[index]) return false;
  }
  return true;
}

Result<CrashFrame> frame_of_fault(Workspace& workspace, const Target& target, const LoggedReport& report,
                                  MappedFunctions& functions) {
  const ProgramFault& fault = *report.program;
  if (fault.file.empty() || !fault.offset || contains(fault.file, "/"))
    return fail(ErrorKind::no_data, "The report does not say which file the instruction is in.");
  const bool was_given = target.kind == Target::Kind::program &&
                         (base_name(target.name) == fault.file || base_name(real_path(target.name)) == fault.file);
  const auto needs_file = [&] {
    return fail(ErrorKind::not_found, "No {} here is known to be the one that ran.", fault.file,
                Advice{"Give it with", Control::program, "PATH"});
  };
  // A file that merely has the name may be another build, which only the bytes of the Code: line can show.
  if (!was_given && report.code.empty()) return needs_file();
  const auto image = workspace.open(was_given ? target : Target{Target::Kind::program, std::string(fault.file)});
  if (!image) return was_given ? fail(image.error()) : needs_file();
  const auto address = address_of(fault, **image);
  if (!address || !has_code(**image, *address, report))
    return was_given ? fail(ErrorKind::other_build, "{} is another build than the one that failed.", target.name)
                     : needs_file();
  const Position position = TRY((*image)->locate(*address));
  MappedFunction& code = functions.at(**image, position);
  return CrashFrame(code, site_of_fault(**image, position), code.flow().instruction_at(*address));
}

}  // namespace

void explain_program_fault(Workspace& workspace, const Target& target, LoggedReport& report, Explanation& explanation) {
  MappedFunctions functions;
  auto frame = frame_of_fault(workspace, target, report, functions);
  if (!frame) {
    explanation.caveats.push_back(frame.error().cause);
    if (frame.error().kind == ErrorKind::other_build) explanation.mismatch = frame.error();
    return explain_code(report, explanation);
  }
  frame->take_registers(report);
  explanation.frames = frame->explained();
  if (explanation.frames.front().frame.line != 0) explanation.blames = explanation.frames.front();
  // Any other address is as good as the next, in a program.
  if (!report.address || *report.address >= smallest_page || frame->instruction() == none) return;
  report.fault = AccessFault::unmapped;
  CrashStack stack{functions, {*frame}, 1};
  find_culprit(report, stack, explanation);
}

}  // namespace probeline
