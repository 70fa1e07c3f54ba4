// The statement first, then its guards. The last test before an error is often not its reason:
//
//     if (!d_can_lookup(dentry)) {      // the reason
//         if (!try_to_unlazy(nd))       // the last test, which merely did not leave
//             return -ECHILD;
//         return -ENOTDIR;              // the statement that made the value
//     }
#pragma once

#include "why/fitting_paths.h"

namespace probeline {

/// A statement that ran, with what is the same on all the paths that fit.
struct ProvedStatement {
  std::uint32_t scope = none;
  const Statement* statement = nullptr;
  StatementValues values;
  std::optional<std::size_t> branch;  ///< The position of its own last branch.

  bool is_same_as(const ProvedStatement& other) const { return scope == other.scope && statement == other.statement; }
  /// Keeps what also holds for another run of it.
  void share_with(const ProvedStatement& other);
};

struct Reason {
  ProvedStatement made_at;
  std::vector<ProvedStatement> because;  ///< Outermost first.
  std::vector<ProvedStatement> path;     ///< The tests that surely ran, in their order.
  bool has_deciding_test = false;        ///< Then that ends the path.
};

/// Why a statement ran last, or why what it set was kept, on the paths to some states. There is one for each answer
/// that some path gives.
std::vector<Reason> find_reasons(CallEvidence& evidence, ScopeText& text, const FittingPaths& paths,
                                 const std::set<std::uint32_t>& ends, std::uint32_t statement);

/// The same for the statement that those states are about to run.
std::vector<Reason> find_reasons_for_arrival(CallEvidence& evidence, ScopeText& text, const FittingPaths& paths,
                                             const std::set<std::uint32_t>& ends);

/// The tests that ran on all the paths to those states, before a statement last did.
std::vector<ProvedStatement> tests_before(CallEvidence& evidence, ScopeText& text, const FittingPaths& paths,
                                          const std::set<std::uint32_t>& ends, std::uint32_t statement);

}  // namespace probeline
