#include "trace/losses.h"

#include <array>

namespace probeline {
namespace {

using Counts = std::array<std::uint64_t, static_cast<std::size_t>(LossCause::path_only) + 1>;

/// These are in the order of LossCause.
constexpr auto loss_causes = std::to_array<std::string_view>(
    {"the ring buffer was full", "too many calls were under way at once", "the command had too many tasks to follow",
     "the probe that fired could not be told", "the kernel did not report the end of a system call"});

}  // namespace

Result<LossCounters> LossCounters::create() {
  LossCounters counters;
  counters.counts_ = TRY(bpf::create_variable(sizeof(Counts)));
  return counters;
}

void LossCounters::emit(bpf::Assembler& program, LossCause cause) const {
  program.set_map_value(bpf::r1, counts_.get(), 8 * static_cast<std::uint32_t>(cause));
  program.increment(bpf::r1, 0);
}

Result<void> LossCounters::clear() const { return bpf::write_variable(counts_, Counts().data()); }

Result<std::vector<Loss>> LossCounters::read() const {
  Counts counts{};
  TRY(bpf::read_variable(counts_, counts.data()));
  std::vector<Loss> losses;
  for (std::size_t cause = 0; cause < loss_causes.size(); ++cause) {
    if (counts.at(cause) != 0) losses.push_back({std::string(loss_causes.at(cause)), counts.at(cause)});
  }
  return losses;
}

}  // namespace probeline
