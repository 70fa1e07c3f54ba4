#include "image/locator.h"

#include <zlib.h>

#include <set>

#include "base/cursor.h"
#include "base/file.h"
#include "base/path.h"
#include "base/report.h"
#include "base/text.h"
#include "image/debuginfod.h"
#include "image/notes.h"

namespace probeline {
namespace {

struct DebugLink {
  std::string name;
  std::uint32_t crc = 0;
};

std::optional<DebugLink> debug_link_of(const ElfFile::Shared& binary) {
  const Section* section = binary ? binary->find_section(".gnu_debuglink") : nullptr;
  if (section == nullptr) return std::nullopt;
  Cursor cursor(binary->raw(*section).all());
  DebugLink link{std::string(cursor.text())};
  cursor.skip(-cursor.offset() % 4);
  link.crc = cursor.u32();
  if (cursor.failed()) return std::nullopt;
  return link;
}

std::string by_build_id(const std::string& directory, const std::string& build_id, std::string_view ending) {
  return fmt::format("{}/.build-id/{}/{}{}", directory, build_id.substr(0, 2), build_id.substr(2), ending);
}

/// Tries candidates in turn, until one is the debug file.
class Search {
 public:
  Search(const DebugQuery& query, const Options& options)
      : query_(query),
        options_(options),
        link_(debug_link_of(query.binary)),
        directories_(debug_directories(query.roots, options)) {}

  void try_path(const std::string& path) {
    if (found_.debug || !tried_.insert(path).second) return;
    if (is_absent(path)) return detail(options_, "{}: no such file", path);
    const auto file = ElfFile::open(path);
    if (!file) return pass_over(path, file.error().cause);
    if (const std::string reason = mismatch(**file); !reason.empty()) return pass_over(path, reason);
    take(*file);
  }

  void try_binary() {
    if (!query_.binary) return;
    tried_.insert(query_.binary->path());
    take(query_.binary);
  }

  void try_build_id_folders() {
    if (query_.build_id.empty()) return;
    for (const std::string& directory : directories_) try_path(by_build_id(directory, query_.build_id, ".debug"));
  }

  void try_usual_places() {
    for (const std::string& path : query_.usual_places) try_path(path);
    if (query_.build_id.empty() || query_.path.empty()) return;
    for (const std::string& path : installed_paths()) {
      for (const std::string& directory : directories_) {
        try_path(directory + path + ".debug");
        try_path(directory + path);
      }
    }
  }

  void try_debug_link() {
    if (!link_) return;
    for (const std::string& beside : {directory_of(real_path(query_.binary->path())), directory_of(query_.path)}) {
      try_path(join_path(beside, link_->name));
      try_path(join_path(beside + "/.debug", link_->name));
    }
    for (const std::string& directory : directories_) {
      for (const std::string& path : installed_paths())
        try_path(join_path(directory + directory_of(path), link_->name));
      try_path(join_path(directory, link_->name));
    }
  }

  void try_perf_cache() {
    const std::string home = environment("HOME");
    if (query_.build_id.empty() || home.empty()) return;
    const std::string entry = by_build_id(home + "/.debug", query_.build_id, "");
    if (is_regular_file(entry)) return try_path(entry);
    for (const char* name : {"debug", "elf"}) try_path(join_path(entry, name));
  }

  void try_debuginfod() {
    if (found_.debug || query_.build_id.empty() || query_.download == Download::no) return;
    const auto path = download_debug_file(query_.build_id, options_);
    if (path) return try_path(*path);
    if (environment("DEBUGINFOD_URLS").empty()) return detail(options_, "debuginfod: {}", path.error());
    pass_over("debuginfod", path.error().cause);
    found_.timed_out = path.error().code == ETIMEDOUT;
    if (found_.timed_out) warn(options_, "debuginfod {}. It is not asked again.", path.error());
  }

  void try_mini_debug_info() {
    const Section* section = query_.binary ? query_.binary->find_section(".gnu_debugdata") : nullptr;
    if (found_.debug || found_.symbols || section == nullptr) return;
    const std::string name = query_.binary->path() + " (.gnu_debugdata)";
    const auto file = ElfFile::from_bytes(name, query_.binary->raw(*section));
    if (!file) return pass_over(name, file.error().cause);
    detail(options_, "{}: has symbols only", name);
    found_.symbols = *file;
  }

  DebugSearch result() { return std::move(found_); }

 private:
  /// With /lib a link to /usr/lib, a package may have recorded either name.
  std::vector<std::string> installed_paths() const {
    std::vector<std::string> paths{query_.path};
    if (query_.path.starts_with("/usr/")) paths.push_back(query_.path.substr(4));
    if (query_.path.starts_with("/lib")) paths.push_back("/usr" + query_.path);
    return paths;
  }

  /// A matching build-id settles it. The CRC is often stale: adding MiniDebugInfo after the link changes the file.
  std::string mismatch(const ElfFile& file) const {
    if (!file.build_id()) return file.build_id().error().cause;
    const std::string& id = *file.build_id();
    if (!id.empty() && !query_.build_id.empty()) return id == query_.build_id ? "" : "has another build-id, " + id;
    if (!link_) return "has no build-id to prove that it belongs to the image";
    const auto crc = crc32_z(0, file.whole().data(), file.whole().size());
    return crc == link_->crc ? "" : "has no build-id, and its CRC is not the one in .gnu_debuglink";
  }

  void take(const ElfFile::Shared& file) {
    if (file->has_dwarf()) {
      detail(options_, "{}: has the debug information", file->path());
      found_.debug = file;
      return;
    }
    detail(options_, "{}: has no DWARF", file->path());
    if (!found_.symbols && file->find_section(".symtab") != nullptr) found_.symbols = file;
  }

  void pass_over(const std::string& path, const std::string& reason) {
    found_.passed_over.push_back(!contains(reason, on_one_line(path)) ? fmt::format("{}: {}", path, reason) : reason);
    detail(options_, "{}", found_.passed_over.back());
  }

  const DebugQuery& query_;
  const Options& options_;
  std::optional<DebugLink> link_;
  std::vector<std::string> directories_;
  std::set<std::string> tried_;
  DebugSearch found_;
};

struct AlternateLink {
  std::string name, id;
};

/// DWARF 5's form has a checksum for the build-id, and is in the supplementary file too, there without a name.
Result<std::optional<AlternateLink>> alternate_link_in(const ElfFile& debug) {
  const bool is_standard = debug.find_section(".debug_sup") != nullptr;
  const Buffer link = TRY(debug.contents(is_standard ? ".debug_sup" : ".gnu_debugaltlink"));
  if (link.empty()) return std::nullopt;
  Cursor cursor(link.all(), is_standard ? 3 : 0);  // After its version and a flag.
  std::string name(cursor.text());
  return AlternateLink{std::move(name), to_hex(cursor.bytes(is_standard ? cursor.uleb() : cursor.remaining()))};
}

}  // namespace

std::string under_root(std::string_view root, std::string_view path) {
  return fmt::format("{}{}", root.substr(0, root.find_last_not_of('/') + 1), path);
}

std::vector<std::string> debug_directories(const std::vector<std::string>& roots, const Options& options) {
  std::vector<std::string> directories = options.debug_dirs;
  for (const std::string& root : roots) directories.push_back(under_root(root, "/usr/lib/debug"));
  return directories;
}

DebugSearch find_debug_file(const DebugQuery& query, const Options& options) {
  Search search(query, options);
  search.try_binary();
  search.try_build_id_folders();
  search.try_usual_places();
  search.try_debug_link();
  search.try_perf_cache();
  search.try_debuginfod();
  search.try_mini_debug_info();
  return search.result();
}

Result<ElfFile::Shared> find_alternate_file(const ElfFile& debug, const std::vector<std::string>& roots,
                                            const Options& options) {
  const auto link = TRY(alternate_link_in(debug));
  if (!link) return nullptr;
  const std::string &name = link->name, &build_id = link->id;
  if (build_id.empty()) return fail(ErrorKind::damaged, "The link from {} to its dwz file is damaged.", debug.path());

  std::vector<std::string> candidates{join_path(directory_of(real_path(debug.path())), name)};
  for (const std::string& directory : debug_directories(roots, options)) {
    candidates.push_back(by_build_id(directory, build_id, ".debug"));
    if (const std::size_t at = name.find("/.dwz/"); at != std::string::npos)
      candidates.push_back(directory + name.substr(at));
  }
  // Not through Search: a file that holds only shared strings has no .debug_info.
  std::string other;
  const auto open_if_right = [&](const std::string& path) -> ElfFile::Shared {
    const auto file = ElfFile::open(path);
    const auto own = file ? alternate_link_in(**file).value_or(std::nullopt) : std::nullopt;
    if (file && ((*file)->build_id() == build_id || (own && own->id == build_id))) return *file;
    if (file) other = fmt::format(" {} has another build-id.", path);
    return nullptr;
  };
  for (const std::string& path : candidates) {
    if (auto file = open_if_right(path)) return file;
  }
  if (auto file = open_if_right(download_debug_file(build_id, options).value_or(""))) return file;
  return fail(ErrorKind::no_data, "{} needs the dwz file {} with build-id {}, which was not found.{}", debug.path(),
              name, build_id, other);
}

}  // namespace probeline
