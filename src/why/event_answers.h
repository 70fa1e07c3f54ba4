// Failures that a tracepoint reports, and not a return value. The function to put probes in is known only once one has
// happened, so the first has no lines, and the next one does.
#pragma once

#include "trace/tracer.h"
#include "why/subjects.h"

namespace probeline {

class EventAnswers {
 public:
  virtual ~EventAnswers() = default;

  virtual Result<void> attach(Tracer& tracer) = 0;
  virtual bool owns(const Record& record) const = 0;
  virtual void take(const Record& record) = 0;
  /// The log of one of its subjects.
  virtual void take(CallLog log) = 0;
  /// Each record up to that time has been taken.
  virtual void catch_up(std::uint64_t /*time_ns*/) {}
  /// Why some may have gone unreported, in sentences.
  virtual std::vector<std::string> gaps() const { return {}; }

  /// These would give the next one its lines. Each is offered once.
  std::vector<Subject> wanted;
};

}  // namespace probeline
