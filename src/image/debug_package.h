// A kernel's debug package, of which only the files that are asked for are ever unpacked.
#pragma once

#include "image/store.h"
#include "probeline/session.h"

namespace probeline {

class DebugPackage {
 public:
  /// `package` gives the path of the .deb or .rpm, and is asked only for a file that the folder lacks. The options have
  /// to outlive it.
  DebugPackage(StoreFolder folder, std::function<Result<std::string>()> package, const Options& options)
      : folder_(std::move(folder)), package_(std::move(package)), options_(options) {}

  static constexpr std::string_view kernel_file = "vmlinux";
  Result<std::string> vmlinux();
  Result<std::string> module(const std::string& name);

 private:
  StoreFolder folder_;
  std::function<Result<std::string>()> package_;
  const Options& options_;
};

}  // namespace probeline
