#include "trace/mapping_log.h"

#include <unistd.h>

#include "base/cursor.h"
#include "image/notes.h"

namespace probeline {
namespace {

constexpr std::size_t ring_size = 256 << 10;

}  // namespace

Result<MappingLog> MappingLog::open() {
  perf_event_attr attributes{
      .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .sample_type = PERF_SAMPLE_TIME};
  attributes.mmap = attributes.mmap2 = attributes.build_id = attributes.comm = attributes.comm_exec = attributes.task =
      1;
  attributes.sample_id_all = attributes.use_clockid = 1;
  attributes.clockid = CLOCK_MONOTONIC;
  MappingLog log;
  log.buffers_ = TRY(bpf::PerfBuffers::open(attributes, ring_size / static_cast<std::size_t>(getpagesize())));
  return log;
}

void MappingLog::parse(Bytes record) {
  using Kind = MappingChange::Kind;
  Cursor cursor(record);
  const auto header = cursor.read<perf_event_header>();
  MappingChange change{.pid = cursor.read<int>()};
  const int second_id = cursor.read<int>();
  if (header.type == PERF_RECORD_MMAP2) {
    change.start = {cursor.u64()};
    change.end = change.start + cursor.u64();
    change.offset = {cursor.u64()};
    const Bytes identity = cursor.bytes(24);
    if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) != 0 && !identity.empty())
      change.build_id = to_hex(identity.subspan(4, std::min<std::size_t>(identity[0], 20)));
    cursor.skip(8);
    change.path = cursor.text();
  } else if (header.type == PERF_RECORD_COMM && (header.misc & PERF_RECORD_MISC_COMM_EXEC) != 0) {
    change.kind = Kind::exec;
  } else if ((header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) && cursor.read<int>() == change.pid) {
    change.kind = header.type == PERF_RECORD_FORK ? Kind::fork : Kind::exit;
    change.parent = second_id;
  } else if (header.type == PERF_RECORD_LOST) {
    change.kind = Kind::lost;
  } else {
    return;
  }
  pending_.emplace(Cursor(record, record.size() - 8).u64(), std::move(change));
}

void MappingLog::read_rings() {
  buffers_->drain([this](Bytes record) { parse(record); });
}

std::vector<MappingChange> MappingLog::take_until(std::uint64_t time_ns) {
  read_rings();
  std::vector<MappingChange> changes;
  while (!pending_.empty() && pending_.begin()->first <= time_ns)
    changes.push_back(std::move(pending_.extract(pending_.begin()).mapped()));
  return changes;
}

bool MappingLog::has_later_exec(int pid) {
  read_rings();
  return std::ranges::any_of(pending_, [&](const auto& entry) {
    return entry.second.pid == pid && entry.second.kind == MappingChange::Kind::exec;
  });
}

}  // namespace probeline
