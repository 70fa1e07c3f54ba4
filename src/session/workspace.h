#pragma once

#include <map>
#include <memory>
#include <optional>

#include "image/kernel.h"
#include "image/process.h"
#include "resolve/open_image.h"
#include "spec/spec.h"

namespace probeline {

struct ImageAddress {
  OpenImage* image = nullptr;
  LinkAddress address;
};

/// What a Session keeps: the images that were opened, and where they are at run time.
class Workspace {
 public:
  explicit Workspace(Options options) : options_(std::move(options)), kernel_(options_) {}

  const Options& options() const { return options_; }
  Kernel& kernel() { return kernel_; }

  /// Makes a new workspace that of another kernel, as if its debug file had been given. False if there is none.
  Result<bool> become(const KernelIdentity& kernel);

  /// A process without a name stands for its main program.
  Result<OpenImage*> open(const Target& target, Download download = Download::yes);
  Result<OpenImage*> open(int pid, const Mapping& mapping, Download download = Download::yes);
  Result<const std::vector<Mapping>*> mappings(int pid);

  /// All images of a process, and the one image of any other target.
  Result<std::vector<OpenImage*>> images_of(const Target& target);

  /// The images of a target that have a function or, if `function` is empty, a file; else its main image, for the
  /// error.
  Result<std::vector<OpenImage*>> images_with(const Target& target, const std::string& function,
                                              const std::string& file);

  /// The image and link address of a run-time address of the kernel or a module. It takes kallsyms.
  Result<ImageAddress> from_runtime(RuntimeAddress address);
  /// The other way. `pid` is the process that has a program mapped.
  Result<RuntimeAddress> to_runtime(const Image& image, LinkAddress address, int pid = 0);
  /// If modules were loaded or removed since the last call, run-time addresses are then placed by the new ones.
  void notice_modules();
  /// The caller knows how far the kernel was moved. Then only the addresses of modules take kallsyms.
  void set_kernel_slide(std::uint64_t slide) { kernel_slide_ = slide; }

  /// For another boot: from then on, only the addresses that are pinned are placed, and the one after each.
  void pin(RuntimeAddress address, OpenImage& image, LinkAddress linked) { pinned_[address] = {&image, linked}; }
  std::optional<ImageAddress> from_pinned(RuntimeAddress address) const;

 private:
  struct Loaded {
    Result<OpenImage*> image;
    Download download;
  };

  template <class Load>
  Result<OpenImage*> load_once(const std::string& key, Download download, Load load);
  Result<std::vector<const Mapping*>> mappings_of(const Target& target);
  Result<const Kallsyms*> kallsyms_with_addresses();
  std::vector<OpenImage*> modules_with(const std::string& function, const std::string& file);

  Options options_;
  Kernel kernel_;
  std::vector<std::unique_ptr<OpenImage>> images_;
  std::map<std::string, Loaded> loaded_;
  std::map<int, std::vector<Mapping>> mappings_;
  std::optional<std::uint64_t> kernel_slide_;
  std::map<RuntimeAddress, ImageAddress> pinned_;
  std::optional<std::string> module_places_;
  bool has_download_timed_out_ = false;
};

Workspace& workspace_of(Session& session);

}  // namespace probeline
