#include "objects/log_buffer.h"

#include "base/bits.h"

namespace probeline {

std::string read_log_buffer(KernelState& kernel) {
  constexpr unsigned id_bits = 62, most_size_bits = 31;
  constexpr std::uint64_t committed = 1, finalized = 2, has_no_text = 1;
  const KernelObject buffer = kernel.object("printk_ringbuffer", kernel.word_at(kernel.address_of("prb")));
  const KernelObject ring = buffer["desc_ring"], descriptors = ring["descs"], infos = ring["infos"];
  const std::uint64_t count_bits = ring["count_bits"].number(), size_bits = buffer["text_data_ring.size_bits"].number();
  if (!descriptors || count_bits > most_size_bits || size_bits > most_size_bits) return "";
  const std::uint64_t data = buffer["text_data_ring.data"].number(), tail = ring["tail_id"].number();
  const std::uint64_t count = std::min((ring["head_id"].number() - tail) & low_mask(id_bits), low_mask(count_bits)) + 1;
  std::string log;
  for (std::uint64_t id = tail; id != tail + count; ++id) {
    const KernelObject descriptor = descriptors.element(id & low_mask(count_bits));
    const std::uint64_t state = descriptor["state_var"].number() >> id_bits;
    const std::uint64_t begin = descriptor["text_blk_lpos.begin"].number(),
                        size = descriptor["text_blk_lpos.next"].number() - begin;
    if (state != committed && state != finalized) continue;
    // A block that would not fit at the end is at the start. Its text comes after the record's id.
    const std::uint64_t offset =
        (begin & low_mask(size_bits)) + size > low_mask(size_bits) + 1 ? 0 : begin & low_mask(size_bits);
    std::string text(
        (begin & has_no_text) != 0 ? 0 : std::min(size, infos.element(id & low_mask(count_bits))["text_len"].number()),
        '\0');
    if (kernel.read(data + offset + sizeof id, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()}))
      log.append(text).push_back('\n');
  }
  return log;
}

}  // namespace probeline
