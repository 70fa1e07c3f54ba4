// Probes on the code that only failing calls run. Each hit brings its registers and its stack, and a site that a call
// did not hit tells where that did not go.
#pragma once

#include "follow/error_site_search.h"
#include "follow/ledger.h"

namespace probeline {

class ErrorSiteWatch {
 public:
  /// Its records have this site.
  static constexpr std::uint32_t site = 11;

  ErrorSiteWatch(Workspace& workspace, OpenImage& kernel, std::vector<ErrorSite> sites);
  /// Only the calls that the ledger watches count.
  Result<void> attach(Tracer& tracer, const Ledger& ledger);
  void take(const Record& record);
  /// There is no time to read a record.
  void skip(const Record& record) { blind_until_ns_ = std::max(blind_until_ns_, record.task.time_ns); }
  /// Gives the name of the site's function, if the owner is one of its sites.
  std::optional<std::string> note_drop(const void* owner);

  struct Hit {
    std::uint64_t time_ns = 0, previous_ns = 0;
    LinkAddress address;
    Observation registers;
    std::uint64_t flags = 0;
    std::vector<RuntimeAddress> stack;  ///< These are the return addresses, innermost first.
  };
  struct Evidence {
    std::vector<Hit> hits;            ///< This has the last of each site, and the latest comes first.
    std::set<LinkAddress> unreached;  ///< The call has surely passed none of these sites.
  };
  /// Nothing if a hit of that call may have been lost.
  std::optional<Evidence> evidence_of(const CallOutcome& outcome) const;

 private:
  struct Watched {
    ErrorSite site;
    std::uint64_t since_ns = UINT64_MAX;
  };
  void emit_hit(Tracer& tracer, const Ledger& ledger, bpf::SiteProgram& program) const;
  void forget_older_half();

  Workspace& workspace_;
  OpenImage& kernel_;
  SkippedCallers skipped_callers_;
  std::vector<Watched> sites_;
  Descriptor last_loss_;                               ///< It holds a time.
  std::map<std::pair<int, std::uint32_t>, Hit> hits_;  ///< The key is the thread and the site's number.
  std::uint64_t blind_until_ns_ = 0;
};

}  // namespace probeline
