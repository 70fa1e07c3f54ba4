#include "bpf/buffers.h"

#include <bpf/libbpf.h>

#include "bpf/objects.h"

namespace probeline::bpf {
namespace {

/// libbpf prints its failures, and this library must not.
template <class Work>
auto quietly(Work work) {
  const libbpf_print_fn_t printer = libbpf_set_print(nullptr);
  const auto result = work();
  libbpf_set_print(printer);
  return result;
}

}  // namespace

Result<std::unique_ptr<RingBuffer>> RingBuffer::create(std::size_t size) {
  auto self = std::make_unique<RingBuffer>();
  self->map_ = TRY(create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, size));
  const ring_buffer_sample_fn on_record = [](void* owner, void* bytes, std::size_t count) {
    return static_cast<RingBuffer*>(owner)->take_({static_cast<const std::uint8_t*>(bytes), count}) ? 0 : -EAGAIN;
  };
  self->ring_ = quietly([&] { return ring_buffer__new(self->map(), on_record, self.get(), nullptr); });
  if (self->ring_ == nullptr) return fail_errno("map", "the ring buffer");
  return self;
}

RingBuffer::~RingBuffer() { ring_buffer__free(ring_); }

bool RingBuffer::drain(std::function<bool(Bytes)> take) {
  take_ = std::move(take);
  return ring_buffer__consume(ring_) >= 0;
}

Result<std::unique_ptr<PerfBuffers>> PerfBuffers::open(perf_event_attr attributes, std::size_t pages) {
  auto self = std::make_unique<PerfBuffers>();
  self->map_ = TRY(create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, 4, 4, possible_cpus()));
  attributes.size = sizeof attributes;
  const perf_buffer_event_fn on_record = [](void* owner, int /*cpu*/, perf_event_header* header) {
    static_cast<PerfBuffers*>(owner)->take_({reinterpret_cast<const std::uint8_t*>(header), header->size});
    return LIBBPF_PERF_EVENT_CONT;
  };
  self->buffers_ = quietly(
      [&] { return perf_buffer__new_raw(self->map_.get(), pages, &attributes, on_record, self.get(), nullptr); });
  if (self->buffers_ == nullptr) return refused(errno, "open a perf event");
  return self;
}

PerfBuffers::~PerfBuffers() { perf_buffer__free(buffers_); }

void PerfBuffers::drain(std::function<void(Bytes)> take) {
  take_ = std::move(take);
  perf_buffer__consume(buffers_);
}

}  // namespace probeline::bpf
