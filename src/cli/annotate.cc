#include <map>

#include "base/text.h"
#include "cli/actions.h"
#include "cli/input.h"
#include "cli/json.h"
#include "probeline/symbolize.h"

namespace probeline::cli {
namespace {

std::string to_json_line(const Annotation& annotation, const AnnotatedInstruction& instruction) {
  const Site& site = instruction.site;
  JsonObject object;
  object.text("function", annotation.function)
      .address("address", site.address.value)
      .text("symbol", site.symbol)
      .number("offset", site.offset);
  object.text("instruction", instruction.text).text_or_null("target", instruction.target).frames(site.frames);
  object.text_or_null("source", instruction.source)
      .flag("probeable", instruction.probeable)
      .texts("probes", instruction.probes);
  return object.number("samples", instruction.samples).texts("accesses", instruction.accesses).line();
}

class Printer {
 public:
  Printer(Console& console, const Annotation& annotation) : console_(console), annotation_(annotation) {
    for (const AnnotatedInstruction& instruction : annotation.instructions) {
      const Frame& frame = instruction.site.frames.front();
      line_samples_[{frame.file, frame.line}] += instruction.samples;
    }
  }

  void print() {
    const std::vector<Frame>* previous = nullptr;
    for (const AnnotatedInstruction& instruction : annotation_.instructions) {
      const Site& site = instruction.site;
      if (site.offset == 0) {
        const bool has_total = previous == nullptr && annotation_.samples != 0;
        console_.print(fmt::format("{:#x} <{}>:{}", site.address.value, site.symbol,
                                   has_total ? " " + counted(annotation_.samples, "sample") : ""));
      }
      if ((previous == nullptr || site.offset == 0 || *previous != site.frames) && site.frames.front().line != 0)
        print_line(instruction);
      previous = &site.frames;
      print_instruction(instruction);
    }
  }

 private:
  std::string share(std::uint64_t samples) const {
    if (annotation_.samples == 0) return "";
    return samples == 0 ? std::string(8, ' ')
                        : fmt::format("{:6.2f}% ",
                                      100.0 * static_cast<double>(samples) / static_cast<double>(annotation_.samples));
  }

  void print_line(const AnnotatedInstruction& instruction) {
    const std::vector<Frame>& frames = instruction.site.frames;
    const Frame& frame = frames.front();
    std::string text = fmt::format("{}{}:{}", share(line_samples_[{frame.file, frame.line}]), frame.file, frame.line);
    if (!trim(instruction.source).empty()) text += fmt::format("  {}", trim(instruction.source));
    std::vector<std::string> chain;
    for (const Frame& level : frames) chain.push_back(level.function);
    if (frames.size() > 1)
      text += fmt::format("  [inlined: {} at {}:{}]", join(chain, " < "), frames.back().file, frames.back().line);
    console_.print(text, Colour::blue);
  }

  void print_instruction(const AnnotatedInstruction& instruction) {
    const char mark = !instruction.probes.empty() ? 'P' : instruction.probeable ? '*' : ' ';
    std::string text = fmt::format("{}  {} {:>7}  {}", share(instruction.samples), mark,
                                   fmt::format("+{:#x}", instruction.site.offset), instruction.text);
    if (!instruction.target.empty()) text += fmt::format(" <{}>", instruction.target);
    if (!instruction.accesses.empty()) text = fmt::format("{:52} ; {}", text, join(instruction.accesses, ", "));
    if (!instruction.probes.empty()) text += fmt::format("  ({})", join(instruction.probes, ", "));
    const bool is_hot = instruction.samples * 20 >= annotation_.samples;
    console_.print(text, instruction.samples == 0 ? Colour::plain : is_hot ? Colour::red : Colour::green);
  }

  Console& console_;
  const Annotation& annotation_;
  std::map<std::pair<std::string, std::uint32_t>, std::uint64_t> line_samples_;
};

}  // namespace

Result<void> run_annotate(const Context& context) {
  const Command& command = context.command;
  const std::vector<Sample> samples =
      command.samples.empty() ? std::vector<Sample>() : TRY(parse_samples(TRY(read_input(command.samples))));
  for (const std::string& function : values_of(command.requests)) {
    const auto annotations = TRY(annotate(context.session, target_for(command), function, samples));
    context.console.start_pager();
    for (const Annotation& annotation : annotations) {
      if (!context.is_json()) Printer(context.console, annotation).print();
      for (const AnnotatedInstruction& instruction : annotation.instructions) {
        if (context.is_json()) context.console.write(to_json_line(annotation, instruction));
      }
    }
  }
  return {};
}

}  // namespace probeline::cli
