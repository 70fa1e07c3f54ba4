#pragma once

#include <fmt/format.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace audit {

/// Counts by name, with the first few examples of each.
class Tally {
 public:
  explicit Tally(std::size_t example_limit = 0) : example_limit_(example_limit) {}

  /// Makes a count of zero show.
  void expect(const std::string& name) { entries_[name]; }

  void add(const std::string& name, const std::string& example = {}) {
    Entry& entry = entries_[name];
    if (entry.count++ < example_limit_) entry.examples.push_back(example);
    ++total_;
  }

  [[nodiscard]] std::size_t total() const { return total_; }

  void print(std::string_view heading) const {
    fmt::print("{}\n", heading);
    for (const auto& named : entries_) {
      fmt::print("{:>9}  {}\n", named.second.count, named.first);
      for (const std::string& example : named.second.examples) fmt::print("{:>13}{}\n", "", example);
    }
  }

 private:
  struct Entry {
    std::size_t count = 0;
    std::vector<std::string> examples;
  };

  std::size_t example_limit_;
  std::size_t total_ = 0;
  std::map<std::string, Entry> entries_;
};

}  // namespace audit
