// What every record in the ring buffer starts with.
#pragma once

#include "trace/reading_program.h"

namespace probeline {

/// The members to fill in, besides the site.
struct HeaderParts {
  bool cpu = true, time = true, tid = true, pid = true, comm = true;
};

void emit_header(bpf::SiteProgram& program, std::uint32_t site, const HeaderParts& parts = {});

/// What a program has sent. The bytes last only while it is being taken.
struct Record {
  explicit Record(Bytes all);

  std::uint32_t site;
  Task task;
  Bytes bytes;  ///< They include the header.
};

}  // namespace probeline
