// The printers of --why.
#pragma once

#include <set>

#include "cli/printers.h"

namespace probeline::cli {

/// As text, it prints each path once, and at the end how often each was taken.
class WhyPrinter {
 public:
  explicit WhyPrinter(const Context& context) : context_(context) {}
  void print(const std::vector<FailedCalls>& failures);
  void print(const Call& call);
  void finish(const TraceSummary& summary);

 private:
  const Context& context_;
  struct Path {
    std::uint64_t count = 0;
    std::string summary;
    std::uint64_t first_time_ns = 0, last_time_ns = 0;  ///< These are by the wall clock.
    std::set<std::string> flows;                        ///< Only dropped packets have these.
  };
  std::map<std::size_t, Path> paths_;  ///< By number.
  std::uint64_t calls_ = 0;
  bool has_match_ = false;  ///< A pending call is one only if it is slow: it has not failed yet.
  bool has_failures_ = false;
  std::optional<FailedCalls> last_failure_;
};

/// The link of a chain that made the error, and then those that settled its test. Mostly that is just the last link.
std::vector<const Call*> proving_links(const Call& call);
/// It is in ISO 8601, and empty for 0.
std::string wall_time_text(std::uint64_t time_ns);
bool asks_for_drops(const Command& command);
std::string why_json(const Command& command, const Call& call);
/// Gives the same command line with another subject.
std::string command_for(const Command& command, const std::string& subject, const Value& returned);
std::optional<Value> returned_by(const Call& call);

}  // namespace probeline::cli
