// The two kinds of buffer through which the kernel hands records over.
#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <memory>

#include "base/file.h"

struct ring_buffer;
struct perf_buffer;

namespace probeline::bpf {

/// One for all CPUs, so the records of a task stay in order when it moves.
class RingBuffer {
 public:
  static Result<std::unique_ptr<RingBuffer>> create(std::size_t size);
  ~RingBuffer();

  int map() const { return map_.get(); }
  /// Until it is empty, which gives true, or until `take` gives false. That record is gone too.
  bool drain(std::function<bool(Bytes)> take);

 private:
  Descriptor map_;
  ring_buffer* ring_ = nullptr;
  std::function<bool(Bytes)> take_;
};

/// A perf event on each CPU, with its buffer.
class PerfBuffers {
 public:
  static Result<std::unique_ptr<PerfBuffers>> open(perf_event_attr attributes, std::size_t pages);
  ~PerfBuffers();

  /// Each record starts with its `perf_event_header`.
  void drain(std::function<void(Bytes)> take);

 private:
  Descriptor map_;
  perf_buffer* buffers_ = nullptr;
  std::function<void(Bytes)> take_;
};

}  // namespace probeline::bpf
