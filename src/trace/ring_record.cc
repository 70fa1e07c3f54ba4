#include "trace/ring_record.h"

#include "base/cursor.h"

namespace probeline {

void emit_header(bpf::SiteProgram& program, std::uint32_t site, const HeaderParts& parts) {
  using namespace bpf;
  if (parts.time) {
    program.call(BPF_FUNC_ktime_get_ns);
    program.store(record, offsetof(RecordHeader, time_ns), r0);
  }
  program.store_number(record, offsetof(RecordHeader, site), static_cast<std::int32_t>(site), BPF_W);
  if (parts.cpu) {
    program.call(BPF_FUNC_get_smp_processor_id);
    program.store(record, offsetof(RecordHeader, cpu), r0, BPF_W);
  }
  if (parts.tid) {
    program.load(r0, frame, program.tid_slot(), BPF_W);
    program.store(record, offsetof(RecordHeader, tid), r0, BPF_W);
  }
  if (parts.pid) {
    program.load(r0, frame, program.pid_slot(), BPF_W);
    program.store(record, offsetof(RecordHeader, pid), r0, BPF_W);
  }
  if (parts.comm) {
    program.point(r1, record, offsetof(RecordHeader, comm));
    program.set(r2, sizeof RecordHeader::comm);
    program.call(BPF_FUNC_get_current_comm);
  }
}

Record::Record(Bytes all) : site(Cursor(all).read<RecordHeader>().site), task(task_of(all)), bytes(all) {}

}  // namespace probeline
