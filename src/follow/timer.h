// Times one function, or from one line to another.
#pragma once

#include <map>

#include "follow/stopwatch.h"
#include "session/target_sites.h"
#include "trace/edge_tests.h"

namespace probeline {

struct Ends {
  std::vector<ImageSites> starts;
  std::vector<ImageSites> stops;  ///< None for whole functions.
};

/// It has to last until its probes have run, and so have `wanted` and `keys`.
class Timer {
 public:
  Timer(Workspace& workspace, const WantedCalls& wanted, const std::vector<std::string>& keys)
      : workspace_(workspace), wanted_(wanted), keys_(keys) {}

  /// Its records have sites from `first_site` on, one for each start.
  Result<void> attach(Tracer& tracer, const Ends& ends, std::uint32_t first_site);
  std::uint32_t end_site() const { return first_site_ + count_of(starts_); }
  bool uses_return_probe() const;

  void take(const Record& record);
  Result<std::uint64_t> count() const;
  /// One for each group of calls. Without keys there is always one.
  Result<std::vector<Timing>> read() const;

 private:
  struct Start {
    TracedSite traced;  ///< Its readings are the arguments, and then those of the keys.
    std::size_t argument_count = 0;
    Reading result;
  };
  struct Group {
    std::vector<Value> keys;
    std::unique_ptr<TimeSums> sums;
    std::vector<TimedCall> slowest;
  };

  Result<std::uint32_t> plan_start(OpenImage& image, const ResolvedSite& site, bool is_function);
  Result<bpf::SiteProbe> probe_for_start(Tracer& tracer, std::uint32_t number, bool is_function);
  Result<bpf::SiteProbe> probe_for_stop(OpenImage& image, const ResolvedSite& site);

  Workspace& workspace_;
  const WantedCalls& wanted_;
  const std::vector<std::string>& keys_;
  std::uint32_t first_site_ = 0;
  std::vector<Start> starts_;
  std::optional<Stopwatch> stopwatch_;
  EdgeTests edge_tests_;
  std::vector<std::unique_ptr<ExitWatch>> watches_;
  std::map<std::vector<std::string>, Group> groups_;
};

}  // namespace probeline
