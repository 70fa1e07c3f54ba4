#pragma once

#include <map>
#include <memory>
#include <optional>

#include "image/kernel.h"
#include "image/process.h"
#include "resolve/resolver.h"
#include "spec/spec.h"
#include "tracefs/tracefs.h"

namespace probeline {

/// What a Session keeps: the images that were opened, and the tracefs folder.
class Workspace {
 public:
  explicit Workspace(Options options) : options_(std::move(options)), kernel_(options_) {}

  const Options& options() const { return options_; }
  Kernel& kernel() { return kernel_; }
  Tracefs& tracefs();

  /// For a process without a name, its main program.
  Result<Resolver*> resolver(const Target& target, Download download = Download::yes);
  Result<Resolver*> resolver(int pid, const Mapping& mapping, Download download = Download::yes);
  Result<const std::vector<Mapping>*> mappings(int pid);

  /// All images of a process, and the one image of any other target.
  Result<std::vector<Resolver*>> resolvers_of(const Target& target);

  /// The images of a target that have a function or, if `function` is empty, a file; else its main image, for the
  /// error.
  Result<std::vector<Resolver*>> resolvers_with(const Target& target, const std::string& function,
                                                const std::string& file);

  /// The image and link address of a run-time address of the kernel or a module. It takes kallsyms.
  Result<std::pair<Resolver*, LinkAddress>> from_runtime(RuntimeAddress address);
  /// The other way. `pid` is the process that has a program mapped.
  Result<RuntimeAddress> to_runtime(const Image& image, LinkAddress address, int pid = 0);
  /// For one who knows how far the kernel was moved. Then only the addresses of modules take kallsyms.
  void set_kernel_slide(std::uint64_t slide) { kernel_slide_ = slide; }

 private:
  struct Loaded {
    Result<Resolver*> resolver;
    Download download;
  };

  template <class Load>
  Result<Resolver*> load_once(const std::string& key, Download download, Load load);
  Result<std::vector<const Mapping*>> mappings_of(const Target& target);
  Result<const Kallsyms*> kallsyms_with_addresses();
  std::vector<Resolver*> modules_with(const std::string& function, const std::string& file);

  Options options_;
  Kernel kernel_;
  std::optional<Tracefs> tracefs_;
  std::vector<std::unique_ptr<Resolver>> resolvers_;
  std::map<std::string, Loaded> loaded_;
  std::map<int, std::vector<Mapping>> mappings_;
  std::optional<std::uint64_t> kernel_slide_;
  bool has_download_timed_out_ = false;
};

Workspace& workspace_of(Session& session);

/// The symbol that kernel addresses are written from: `_text`, or else `_stext`. Null if the image has neither.
const Symbol* text_symbol(const Resolver& kernel);
/// Without CONFIG_KALLSYMS_ALL a running kernel knows only the names of its code. True if the image does not tell.
bool kallsyms_has_data(const Image& kernel);

}  // namespace probeline
