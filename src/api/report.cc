#include "base/report.h"

#include "probeline/recording.h"
#include "record/file.h"
#include "resolve/points.h"
#include "why/replay.h"

namespace probeline {
namespace {

class Report {
 public:
  Report(const Options& options, const Reporter& reporter) : workspace_(options), reporter_(reporter) {}

  Result<void> take(AnyRecord& record) {
    if (std::holds_alternative<RecordedStart>(record) == has_started_)
      return fail(ErrorKind::damaged, "The recording's records are out of order.");
    std::visit([this](auto& one) { tell(one); }, record);
    return started_;
  }

  Result<TraceSummary> finish(const std::string& path) {
    if (!has_started_) return fail(ErrorKind::damaged, "{} is cut short before its first record.", path);
    if (summary_) return *summary_;
    TraceSummary summary{
        .hits = results_,
        .blind_spots = {compose("{} is cut short: what came later is missing, and so is the count of what was lost.",
                                path)},
        .lacks_end = true};
    warn(workspace_.options(), "{}", summary.blind_spots.front());
    return summary;
  }

 private:
  template <class Value>
  static void give(const std::function<void(const Value&)>& listener, const Value& value) {
    if (listener) listener(value);
  }

  void tell(const RecordedStart& start) {
    has_started_ = true;
    started_ = images_.take(start);
    if (started_ && reporter_.on_description) started_ = reporter_.on_description(start.description);
  }
  void tell(const RecordedImage& image) { images_.take(image); }
  void tell(const RecordedAddress& address) { images_.take(address); }
  void tell(RecordedFunction& function) { replay_.take(std::move(function)); }
  void tell(RecordedHit& recorded) {
    Hit& hit = recorded.hit;
    const auto site = hit.point.file.empty() ? images_.find(recorded.site) : std::nullopt;
    if (const auto position = site ? site->image->locate(site->address) : fail(Error());
        position && images_.knows_more_of(recorded.site)) {
      hit.point = point_of(*position);
      hit.address = site->address;
    }
    images_.add_lines(hit.stack);
    ++results_;
    give(reporter_.on_hit, hit);
  }
  void tell(HitCounts& counts) {
    for (HitGroup& group : counts.groups) images_.add_lines(group.stack);
    give(reporter_.on_counts, counts);
  }
  void tell(const std::vector<FailedCalls>& failures) const { give(reporter_.on_failures, failures); }
  void tell(RecordedCall& call) {
    ++results_;
    give(reporter_.on_call, replay_.explain(std::move(call)));
  }
  void tell(RecordedSteps& steps) {
    ++results_;
    give(reporter_.on_stepped_call, replay_.step(std::move(steps)));
  }
  void tell(const Timings& timings) const { give(reporter_.on_timings, timings); }
  void tell(const Coverage& coverage) const { give(reporter_.on_coverage, coverage); }
  void tell(const StuckTasks& stuck) const { give(reporter_.on_stuck_tasks, stuck); }
  void tell(const TraceSummary& summary) { summary_ = summary; }

  Workspace workspace_;  ///< It stands for another machine, so it is not the session's.
  const Reporter& reporter_;
  RecordedImages images_{workspace_};
  Replay replay_{workspace_, images_};
  bool has_started_ = false;
  Result<void> started_;
  std::uint64_t results_ = 0;
  std::optional<TraceSummary> summary_;
};

}  // namespace

Result<TraceSummary> report(Session& session, const std::string& path, const Reporter& reporter) {
  const MappedFile file = TRY(map_file(path));
  Report report(workspace_of(session).options(), reporter);
  TRY(read_recording(file.bytes.all(), path, [&](AnyRecord& record) { return report.take(record); }));
  return report.finish(path);
}

}  // namespace probeline
