// What every record in the ring buffer starts with.
#pragma once

#include <array>

#include "bpf/site_program.h"
#include "probeline/trace.h"

namespace probeline {

struct RecordHeader {
  std::uint32_t site;
  std::uint32_t cpu;
  std::uint64_t time_ns;
  std::int32_t tid;
  std::int32_t pid;
  std::array<char, 16> comm;
};

/// The members to fill in, besides the site.
struct HeaderParts {
  bool cpu = true, time = true, tid = true, pid = true, comm = true;
};

void emit_header(bpf::SiteProgram& program, std::uint32_t site, const HeaderParts& parts = {});
Task task_of(Bytes record);

/// What a program has sent. The bytes last only while it is being taken.
struct Record {
  explicit Record(Bytes all);

  std::uint32_t site;
  Task task;
  Bytes bytes;  ///< With the header.
};

}  // namespace probeline
