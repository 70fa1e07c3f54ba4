#include "cli/wording.h"

#include <array>

#include "base/message.h"
#include "base/text.h"

namespace probeline::cli {
namespace {

// By Control.
constexpr auto flags = std::to_array<std::string_view>({"",
                                                        "-k",
                                                        "-m",
                                                        "-x",
                                                        "-p",
                                                        "-s",
                                                        "--debug-dir",
                                                        "--kallsyms",
                                                        "--tracefs",
                                                        "--in",
                                                        "--max-probes",
                                                        "--allow-missing",
                                                        "-f",
                                                        "--add",
                                                        "-D",
                                                        "-d",
                                                        "--trace",
                                                        "--resolve",
                                                        "-L",
                                                        "-F",
                                                        "--fetch",
                                                        "--max-overhead"});
static_assert(flags.size() == static_cast<std::size_t>(Control::max_overhead) + 1);

std::string sentence(const Advice& advice) {
  if (advice.control == Control::none) return advice.text;
  const std::string_view separator = advice.control == Control::max_probes ? "=" : " ";
  return compose("{} {}{}{}.", advice.text, flags.at(static_cast<std::size_t>(advice.control)),
                 advice.value.empty() ? "" : separator, advice.value.empty() ? "" : shell_word(advice.value));
}

}  // namespace

std::string with_advice(const std::string& cause, const std::vector<Advice>& advice) {
  std::string text = cause;
  for (const Advice& one : advice) text += "\n  " + sentence(one);
  return text;
}

std::string full_text(const Error& error) {
  std::string text = with_advice(error.cause, error.advice);
  for (const Error& other : error.others) text += "\n" + full_text(other);
  return text;
}

}  // namespace probeline::cli
