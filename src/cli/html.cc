#include "cli/html.h"

#include "base/text.h"

namespace probeline::cli {
namespace {

constexpr std::string_view style = R"(
:root { color-scheme: light dark; --back: #fff; --text: #1b1f24; --dim: #57606a; --line: #d0d7de; --good: #116329;
  --bad: #b3261e; --code: #0a4a9e; --ran: #e6f6ea; --decided: #fff3c4; --never: #fde7e7; --bar: #7aa7e0; }
@media (prefers-color-scheme: dark) { :root { --back: #14181d; --text: #e3e8ee; --dim: #9aa5b1; --line: #39424c;
  --good: #7ee29a; --bad: #ff9a8f; --code: #8fc0ff; --ran: #173222; --decided: #433814; --never: #41201f; --bar: #3f6fae; } }
body { margin: 0; background: var(--back); color: var(--text); font: 1rem/1.45 system-ui, sans-serif; }
main { max-width: 72rem; margin: auto; padding: 1rem; }
h2 { font-size: 1.2rem; margin: 1.6rem 0 .6rem; overflow-wrap: anywhere; }
p, summary, table, .wait { font: .85rem/1.5 ui-monospace, monospace; }
p { margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; tab-size: 4; }
.green { color: var(--good); } .red { color: var(--bad); } .blue { color: var(--code); } .dim { color: var(--dim); }
details { border: 1px solid var(--line); border-radius: .4rem; margin: .5rem 0; }
summary { white-space: pre-wrap; padding: .5rem; cursor: pointer; overflow-wrap: anywhere; }
details > div { overflow-x: auto; border-top: 1px solid var(--line); }
table { border-collapse: collapse; width: 100%; }
td { padding: 0 .5rem; white-space: pre; tab-size: 4; vertical-align: top; }
td:first-child { color: var(--dim); text-align: right; width: 1%; }
td:nth-child(2) { width: 1%; padding: 0; } td:last-child { color: var(--code); }
.ran { background: var(--ran); } .decided { background: var(--decided); } .never { background: var(--never); }
figure { margin: 1rem 0; } figcaption { color: var(--dim); }
.wait { overflow-wrap: anywhere; margin-top: .3rem; }
.track { height: .8rem; border-radius: .2rem; outline: 1px solid var(--line); }
.bar { height: 100%; min-width: 2px; border-radius: .2rem; background: var(--bar); }
)";

}  // namespace

std::string html_escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) contains("&<>\"'", {&c, 1}) ? safe += fmt::format("&#{};", int{c}) : safe += c;
  return safe;
}

// The policy would keep even text that had got through as markup from loading or running anything.
std::string html_head(std::string_view title) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
      "<meta name=\"viewport\" content=\"width=device-width, "
      "initial-scale=1\"><title>{}</title><style>{}</style></head><body><main>\n",
      html_escaped(title), style);
}

void print_html_heading(const Context& context, std::string_view text) {
  if (context.is_html()) context.console.write(fmt::format("<h2>{}</h2>\n", context.console.in_html(text)));
}

// A sign says what the colour does, for those who cannot see it.
void print_html_source(const Context& context, std::string_view summary, const std::vector<MarkedLine>& lines,
                       bool is_open) {
  constexpr auto classes = std::to_array<std::string_view>({"", "ran", "decided", "never"});
  constexpr auto signs = std::to_array<std::string_view>({"", "*", "&gt;", "#"});
  if (!context.is_html()) return;
  Console& console = context.console;
  console.write(
      fmt::format("<details{}><summary>{}</summary><div><table>\n", is_open ? " open" : "", console.in_html(summary)));
  for (const MarkedLine& line : lines) {
    const auto mark = static_cast<std::size_t>(line.mark);
    console.write(fmt::format("<tr class=\"{}\"><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n", classes.at(mark),
                              line.number, signs.at(mark), console.in_html(line.text), console.in_html(line.beside)));
  }
  console.write("</table></div></details>\n");
}

}  // namespace probeline::cli
