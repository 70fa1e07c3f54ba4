// Where a kernel's source is: what was given, what the machine has, and what can be fetched.

#include "base/path.h"
#include "base/report.h"
#include "base/text.h"
#include "image/kernel.h"

namespace probeline {
namespace {

StoreFolder source_folder(const KernelIdentity& kernel) { return StoreFolder("source_" + kernel.package_version); }

/// Empty if dpkg does not know the package.
std::string installed_version(const std::string& root, const std::string& package) {
  const std::string status = "\n" + read_file(under_root(root, "/var/lib/dpkg/status")).value_or("");
  const std::size_t version = status.find("\nVersion: ", status.find(fmt::format("\nPackage: {}\n", package)));
  if (version == std::string::npos) return "";
  return std::string(before_any(std::string_view(status).substr(status.find(' ', version) + 1), "\n"));
}

}  // namespace

Advice Kernel::advice_on_source() {
  if (identity().package_version.empty() || !identity().can_be_fetched() || options_.fetch)
    return {"Give the source tree with", Control::source_dir, "DIR"};
  return {compose("Install {} {}, or add", identity().source_package(), identity().package_version), Control::fetch};
}

Result<const std::vector<SourceTree>*> Kernel::given_sources() {
  if (given_sources_) return &*given_sources_;
  std::vector<SourceTree> trees;
  if (!options_.source_dir.empty()) trees.push_back(TRY(SourceTree::open(options_.source_dir, options_)));
  for (const std::string& path : options_.more_sources) trees.push_back(TRY(SourceTree::open(path, options_)));
  return &given_sources_.emplace(std::move(trees));
}

/// Folders come before tarballs, which take a while to read.
std::vector<std::string> Kernel::source_places() {
  const std::string &r = identity().release, series = identity().series();
  std::vector<std::string> places;
  if (r.empty()) return places;
  if (!options_.vmlinux.empty()) places.push_back(directory_of(real_path(options_.vmlinux)));
  for (const std::string& root : roots_) {
    const auto add = [&](const std::string& path) { places.push_back(under_root(root, path)); };
    for (const std::string& path :
         {"/lib/modules/" + r + "/source", "/lib/modules/" + r + "/build", "/usr/src/linux-" + r,
          "/usr/src/linux-source-" + series, "/usr/src/kernels/" + r, "/usr/src/linux-headers-" + r})
      add(path);
    // Fedora has /usr/src/debug/kernel-VERSION/linux-RELEASE, and Debian's headers are partly in a package for all
    // flavours.
    for (const std::string& folder : list_directory(under_root(root, "/usr/src/debug")))
      places.push_back(fmt::format("{}/linux-{}", folder, r));
    for (const std::string& path : list_directory(under_root(root, "/usr/src"))) {
      std::string_view name = base_name(path);
      if (consume(name, "linux-headers-") && contains(name, "-common") &&
          r.starts_with(name.substr(0, name.find("-common") + 1)))
        places.push_back(path);
    }
  }
  std::erase_if(places, [](const std::string& path) { return !is_directory(path + "/include"); });
  // Ubuntu's versions do not show the patch release.
  const auto is_of_this_build = [&](const std::string& version) {
    const bool is_ubuntu = identity().distribution == KernelIdentity::Distribution::ubuntu;
    return is_ubuntu ? version == identity().package_version : identity().may_be_built_from(version);
  };
  for (const std::string& root : roots_) {
    for (const std::string& path : list_directory(under_root(root, "/usr/src"))) {
      const std::string_view name = base_name(path), package = name.substr(0, name.find(".tar"));
      if (package != name &&
          (package == "linux-source-" + series || package.starts_with("linux-source-" + series + ".")) &&
          is_of_this_build(installed_version(root, std::string(package))))
        places.push_back(path);
    }
  }
  return places;
}

// Headers alone have no fs/.
bool Kernel::has_source() {
  const auto is_whole = [](const std::string& place) {
    return is_regular_file(place) || is_regular_file(place + "/fs/open.c");
  };
  return !options_.source_dir.empty() || SourceTree::is_in(source_folder(identity())) ||
         std::ranges::any_of(source_places(), is_whole);
}

const std::vector<SourceTree>& Kernel::own_sources() {
  if (own_sources_) return *own_sources_;
  std::vector<SourceTree>& trees = own_sources_.emplace();
  const auto has_whole = [&] {
    return std::ranges::any_of(trees, [](const SourceTree& tree) { return tree.has("fs/open.c"); });
  };
  const auto add = [&](Result<SourceTree> tree) {
    if (!tree) return warn(options_, "The kernel's source is not used. {}", tree.error());
    const bool fits = identity().may_be_built_from(tree->kernel_version());
    detail(options_, "{}: has source of {}", tree->path_of(""),
           fits ? "this kernel" : "Linux " + tree->kernel_version());
    if (fits) trees.push_back(std::move(*tree));
  };
  const std::string package = identity().source_package(), version = identity().package_version;
  const auto add_stored = [&] {
    const auto download = [&] { return fetcher().fetch({package}, version); };
    add(SourceTree::in_store(source_folder(identity()), package, download, options_));
  };
  if (SourceTree::is_in(source_folder(identity()))) add_stored();
  for (const std::string& place : source_places()) {
    if (!is_regular_file(place) || (options_.source_dir.empty() && !has_whole()))
      add(SourceTree::open(place, options_));
  }
  const auto is_exact = [&](const SourceTree& tree) {
    return tree.has("fs/open.c") && identity().may_be_built_from(tree.kernel_version());
  };
  const bool was_given = given_sources() && std::ranges::any_of(**given_sources(), is_exact);
  if (options_.fetch && identity().can_be_fetched() && !version.empty() && !has_whole() && !was_given) add_stored();
  return trees;
}

}  // namespace probeline
