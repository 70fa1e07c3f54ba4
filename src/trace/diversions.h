// Where the running kernel leads calls past probes, and counts no miss.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace probeline {

class Diversions {
 public:
  /// Adds those that are in force now.
  void look();

  /// A sentence for each reason why probes in these functions do not fire.
  std::vector<std::string> hiding(const std::set<std::string>& functions) const;
  /// Why the calls of a function cannot be followed from their entry to their return; empty if nothing is known.
  std::string obstacle_to_following(const std::string& function) const;

 private:
  bool has_bpf_trampoline(const std::string& function) const;

  std::set<std::string> switches_;                  ///< A sentence for each that is off.
  std::map<std::string, std::string> livepatches_;  ///< The key is the function that one replaces.
  /// The kernel takes long to list them, so they are read only when they are asked for.
  mutable std::optional<std::set<std::string, std::less<>>> with_trampoline_;
};

}  // namespace probeline
