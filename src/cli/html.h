// --format=html: one page that needs no script and no other file. The text printers write its lines, and these add what
// text cannot show.
#pragma once

#include "cli/actions.h"
#include "probeline/cover.h"
#include "probeline/explain.h"
#include "probeline/stuck.h"

namespace probeline::cli {

/// Each source line of a call that opens to it.
struct MarkedLine {
  enum class Mark { none, ran, decided, never };
  std::uint32_t number = 0;
  std::string text;
  Mark mark = Mark::none;
  std::string beside;
};

std::string html_escaped(std::string_view text);
std::string html_head(std::string_view title);
inline constexpr std::string_view html_foot = "</main></body></html>\n";

/// These do nothing in the other formats.
void print_html_heading(const Context& context, std::string_view text);
void print_html_source(const Context& context, std::string_view summary, const std::vector<MarkedLine>& lines,
                       bool is_open);
void print_html_chain(const Context& context, const Call& call);
void print_html_frames(const Context& context, const Explanation& report);
void print_html_time_line(const Context& context, const Call& call);
void print_html_time_line(const Context& context, const std::vector<StuckTask>& tasks);

}  // namespace probeline::cli
