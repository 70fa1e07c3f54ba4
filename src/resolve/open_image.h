#pragma once

#include <memory>
#include <optional>
#include <set>

#include "code/refusals.h"
#include "dwarf/debug_info.h"
#include "image/source.h"
#include "model/variable.h"
#include "resolve/position.h"

namespace probeline {

class BtfParameters;
class CallFrames;
class Kernel;
class VariableReader;

/// An image with all that is read from it, each part when it is first needed.
class OpenImage : public Image {
 public:
  /// For a module, `kernel` is its kernel, if that is known.
  OpenImage(Image image, const Options& options, OpenImage* kernel = nullptr);
  ~OpenImage();
  OpenImage(const OpenImage&) = delete;
  OpenImage& operator=(const OpenImage&) = delete;

  const Options& options() const { return options_; }
  OpenImage* kernel() const { return kernel_; }
  Sources& sources() { return sources_; }
  /// Fails with what to install if the image has none.
  Result<DebugInfo*> dwarf();
  Result<VariableReader*> variables();
  Result<BtfParameters*> btf();
  /// Those of a scope at a position or, without DWARF, the parameters that BTF gives its symbol.
  Result<const Locals*> locals(const Position& position, std::uint32_t scope);
  CallFrames& call_frames();
  const RefusalCheck& refusals();

  /// A problem would otherwise be reported for each address.
  void warn_once(const Error& problem);

  /// Demangled if the options say so, and without a default version.
  std::string shown_name(const Symbol& symbol) const;

  /// ENOENT if no symbol holds the address. Debug information that is there but cannot be read is an error too.
  Result<Position> locate(LinkAddress address);
  /// In a unit that is known already. Nothing if no symbol holds the address: the body of an overridden weak function
  /// is still in the image, but nothing calls it. Safe on any thread, once `symbols` has been called.
  std::optional<Position> locate_in(Unit::Shared unit, LinkAddress address) const;
  Failure no_function_at(LinkAddress address) const;
  /// The unit that describes an address or, for the padding at a function's start, the function.
  std::optional<std::uint64_t> unit_offset_for(LinkAddress address);

  Kernel* running = nullptr;  ///< It has the symbols of run-time addresses.

 private:
  const Options& options_;
  OpenImage* kernel_;
  Sources sources_;
  std::optional<Result<std::unique_ptr<DebugInfo>>> dwarf_;
  std::unique_ptr<VariableReader> variables_;
  std::optional<Result<std::unique_ptr<BtfParameters>>> btf_;
  std::unique_ptr<CallFrames> call_frames_;
  std::optional<RefusalCheck> refusals_;
  std::set<std::string> warnings_;
};

}  // namespace probeline
