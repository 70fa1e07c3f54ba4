#include "trace/record.h"

#include "base/cursor.h"

namespace probeline {

void emit_header(bpf::SiteProgram& program, std::uint32_t site) {
  using namespace bpf;
  program.call(BPF_FUNC_ktime_get_ns);
  program.store(record, offsetof(RecordHeader, time_ns), r0);
  program.store_number(record, offsetof(RecordHeader, site), static_cast<std::int32_t>(site), BPF_W);
  program.call(BPF_FUNC_get_smp_processor_id);
  program.store(record, offsetof(RecordHeader, cpu), r0, BPF_W);
  program.load(r0, frame, stack::task_ids);
  program.store(record, offsetof(RecordHeader, tid), r0);
  program.point(r1, record, offsetof(RecordHeader, comm));
  program.set(r2, sizeof RecordHeader::comm);
  program.call(BPF_FUNC_get_current_comm);
}

Task task_of(Bytes record) {
  const auto header = Cursor(record).read<RecordHeader>();
  return {header.pid, header.tid, std::string(header.comm.data(), strnlen(header.comm.data(), header.comm.size())),
          header.cpu, header.time_ns};
}

}  // namespace probeline
