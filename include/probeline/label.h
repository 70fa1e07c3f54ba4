// Frames that a program adds to its own stacks. This header is all that it needs: there is nothing to link or start.
//
//     void serve(const Request& request) {
//       const probeline::Label label("serve request", "network", request.url);
//       ...
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace probeline {

/// What a Label keeps on the stack, where collectors of this and every later version find it by its seal.
struct LabelRecord {
  static constexpr std::uint64_t key = 0x31'6c'65'62'61'6c'70'f1;
  static constexpr std::size_t capacity = 128;

  std::uint64_t seal;  ///< `key` xor the record's own address, so that a stray copy is none.
  const char* text;
  const char* category;
  const char* function;
  std::uint32_t line;
  std::uint32_t depth;
  std::uint32_t is_public;
  std::uint32_t dynamic_size;
  char dynamic[capacity];  // NOLINT(modernize-avoid-c-arrays): only `dynamic_size` bytes are written.
};

/// Is a frame for as long as it lives. It has to be a local variable, on the thread's own stack.
class Label {
 public:
  enum class Privacy { secret, is_public };

  /// `text` and `category` must last as long as the program. `dynamic` is copied, up to 128 bytes.
  explicit Label(const char* text, const char* category = "", std::string_view dynamic = {},
                 Privacy privacy = Privacy::secret, std::uint32_t line = __builtin_LINE(),
                 const char* function = __builtin_FUNCTION()) noexcept {
    record_.text = text;
    record_.category = category;
    record_.function = function;
    record_.line = line;
    record_.depth = ++depth();
    record_.is_public = privacy == Privacy::is_public ? 1 : 0;
    record_.dynamic_size = static_cast<std::uint32_t>(dynamic.copy(record_.dynamic, LabelRecord::capacity));
    seal(LabelRecord::key ^ reinterpret_cast<std::uintptr_t>(&record_));
  }
  ~Label() {
    seal(0);
    --depth();
  }
  Label(const Label&) = delete;
  Label& operator=(const Label&) = delete;
  static void* operator new(std::size_t) = delete;

 private:
  static std::uint32_t& depth() noexcept {
    static thread_local std::uint32_t labels = 0;
    return labels;
  }

  /// The compiler sees no reader, and would drop or reorder the stores.
  void seal(std::uint64_t value) noexcept {
    __asm__ volatile("" : : "r"(&record_) : "memory");
    record_.seal = value;
    __asm__ volatile("" : : "r"(&record_) : "memory");
  }

  LabelRecord record_;
};

}  // namespace probeline
