// The code in a process at one time, and the walk up a stack through it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "resolve/open_image.h"
#include "stack/snapshot.h"

struct Dwfl;

namespace probeline {

struct CodeRegion {
  RuntimeAddress start;
  RuntimeAddress end;  ///< Its code ends here. Other mappings can lie between that and its data.
  std::uint64_t bias = 0;
  std::string path;
  /// Null if its files are gone. Debug information is worth a download only for the images that are on a stack.
  std::function<OpenImage*(Download)> open;
  RuntimeAddress image_end;
};

struct NativeFrame {
  RuntimeAddress address;
  std::uint64_t stack_pointer = 0;
  bool is_return_address = false;

  /// A return address gives one in the call.
  RuntimeAddress instruction() const { return address - (is_return_address ? 1 : 0); }
};

struct Unwound {
  std::vector<NativeFrame> frames;
  std::uint64_t end = 0;  ///< The stack is known to be these frames' up to here.
  std::string problem;    ///< Why they end before the thread's first function.
};

class AddressSpace {
 public:
  explicit AddressSpace(std::vector<CodeRegion> regions);
  AddressSpace(const AddressSpace&) = delete;
  AddressSpace& operator=(const AddressSpace&) = delete;
  ~AddressSpace();

  const CodeRegion* region_at(RuntimeAddress address) const;
  const std::vector<CodeRegion>& regions() const { return regions_; }
  /// It goes by call frame information, and by the frame pointer where there is none.
  Unwound unwind(const Snapshot& snapshot, int pid);

 private:
  friend struct UnwinderCallbacks;
  /// Like libdwfl, it gives 0 at the end of the stack, less on an error, and more if there are too many frames.
  int walk(Snapshot snapshot, std::vector<NativeFrame>& frames);
  bool is_in_data(RuntimeAddress address) const;
  bool has_caller(const NativeFrame& frame) const;

  std::vector<CodeRegion> regions_;
  Dwfl* unwinder_ = nullptr;
  const Snapshot* snapshot_ = nullptr;
  bool has_left_snapshot_ = false;
  bool has_read_ = false;  ///< The stack was read to get past the last frame.
};

}  // namespace probeline
