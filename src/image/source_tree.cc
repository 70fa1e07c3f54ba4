#include "image/source_tree.h"

#include <map>

#include "base/cursor.h"
#include "base/path.h"
#include "base/report.h"
#include "base/text.h"
#include "image/archive.h"
#include "image/compression.h"

namespace probeline {
namespace {

constexpr std::string_view pack_file = "source-1";
constexpr std::size_t largest_source_file = 16 << 20;

/// A third of a kernel's tree is for other processors, is no part of the kernel, or lists a graphics chip's registers.
bool may_be_read(std::string_view path) {
  if (contains_any(path, "\t\n")) return false;
  if (!path.starts_with("linux")) return true;
  path.remove_prefix(std::min(path.size(), before_any(path, "/").size() + 1));
  const bool is_code = path.ends_with(".c") || path.ends_with(".h") || path.ends_with(".S") || path.ends_with(".rs");
  const bool is_ours = !path.starts_with("arch/") || path.starts_with("arch/x86/") || path.starts_with("arch/arm64/") ||
                       path.starts_with("arch/arm/xen/");
  return path == "Makefile" || (is_code && is_ours && !path.starts_with("tools/") && !contains(path, "/asic_reg/"));
}

class PackWriter {
 public:
  explicit PackWriter(const StoreFolder::Writer& write) : write_(write) {}

  // Headers are read by the hundred, so each gets a frame. The rest packs far better together.
  Result<void> add(const std::string& path, std::string_view text) {
    constexpr std::size_t frame_size = 1 << 20;
    const bool is_read_often = contains(path, "include/") && !contains(path, "drivers/");
    if (is_read_often) TRY(end_frame());
    in_frame_.emplace_back(path, fmt::format("{}\t{}", frame_.size(), text.size()));
    frame_ += text;
    return is_read_often || frame_.size() >= frame_size ? end_frame() : Result<void>();
  }

  Result<void> finish(const std::string& archive) {
    TRY(end_frame());
    if (places_.empty()) return fail(ErrorKind::not_found, "{} has no source files.", archive);
    // Most tarballs have one folder at their top, which is no part of a file's path.
    const std::string top = fmt::format("{}/", before_any(places_.begin()->first, "/"));
    const bool has_top = places_.begin()->first.starts_with(top) && places_.rbegin()->first.starts_with(top);
    std::string index;
    for (const auto& [path, place] : places_)
      index += fmt::format("{}\t{}\n", path.substr(has_top ? top.size() : 0), place);
    TRY(write_(as_bytes(index)));
    return write_({reinterpret_cast<const std::uint8_t*>(&size_), sizeof size_});
  }

 private:
  Result<void> end_frame() {
    if (in_frame_.empty()) return {};
    const std::string packed = TRY(compress_zstd(std::exchange(frame_, "")));
    for (const auto& [path, place] : std::exchange(in_frame_, {}))
      places_[path] = fmt::format("{}\t{}\t{}", size_, packed.size(), place);
    size_ += packed.size();
    return write_(as_bytes(packed));
  }

  const StoreFolder::Writer& write_;
  std::string frame_;
  std::vector<std::pair<std::string, std::string>> in_frame_;
  std::map<std::string, std::string> places_;
  std::uint64_t size_ = 0;
};

Result<void> write_pack(const std::string& archive, const Options& options, const StoreFolder::Writer& write) {
  PackWriter pack(write);
  const bool is_in_package = is_package(archive);
  TRY(read_archive(archive, options, [&](const ArchivedFile& file) -> Result<bool> {
    // Fedora's package has no tarball, but usr/src/debug/kernel-VERSION/linux-RELEASE.
    const std::string path =
        file.path.starts_with("usr/src/debug/") ? file.path.substr(file.path.find("/linux") + 1) : file.path;
    if (!may_be_read(path) || (is_in_package && !path.starts_with("linux"))) return true;
    std::string text;
    TRY(file.read([&](Bytes part) -> Result<void> {
      if (text.size() <= largest_source_file) text += as_text(part);
      return {};
    }));
    if (text.size() <= largest_source_file) TRY(pack.add(path, text));
    return true;
  }));
  return pack.finish(archive);
}

}  // namespace

bool SourceTree::is_in(const StoreFolder& folder) { return !folder.find(pack_file).empty(); }

Result<SourceTree> SourceTree::in_store(const StoreFolder& folder, std::string name,
                                        const std::function<Result<std::string>()>& archive, const Options& options) {
  const Descriptor lock = is_in(folder) ? Descriptor() : TRY(folder.lock());
  if (!is_in(folder)) {
    const std::string path = TRY(archive());
    note(options, "Unpacking {} into the cache, once.", name);
    TRY(folder.add(pack_file, [&](const StoreFolder::Writer& write, const Descriptor& /*whole*/) {
      return write_pack(path, options, write);
    }));
  }
  SourceTree tree;
  tree.path_ = std::move(name);
  tree.pack_ = TRY(map_file(folder.find(pack_file))).bytes;
  return tree;
}

Result<SourceTree> SourceTree::open(const std::string& path, const Options& options) {
  if (is_absent(path)) return fail(ErrorKind::not_found, "There is no source tree {}.", path);
  if (is_regular_file(path))
    return in_store(
        TRY(StoreFolder::for_file(path)), path, [&] { return path; }, options);
  SourceTree tree;
  tree.path_ = path;
  return tree;
}

std::string SourceTree::path_of(std::string_view file) const { return join_path(path_, file); }

std::optional<SourceTree::Place> SourceTree::packed(std::string_view file) const {
  const std::string wanted = normal_path(file);
  const std::size_t end = pack_.size() - std::min<std::size_t>(pack_.size(), 8);
  const std::uint64_t start = std::min<std::uint64_t>(Cursor(pack_.all(), end).u64(), end);
  for (std::string_view lines = as_text(pack_.slice(start, end - start)); !lines.empty();) {
    const std::size_t middle = lines.substr(0, lines.size() / 2).rfind('\n') + 1;
    const std::string_view line = before_any(lines.substr(middle), "\n");
    const std::vector<std::string_view> words = split(line, "\t");
    if (words.size() != 5) break;
    const auto number = [&](std::size_t index) { return parse_decimal(words[index]).value_or(0); };
    if (words[0] == wanted) return Place{pack_.slice(number(1), number(2)), number(3), number(4)};
    lines =
        wanted < words[0] ? lines.substr(0, middle) : lines.substr(std::min(lines.size(), middle + line.size() + 1));
  }
  return std::nullopt;
}

bool SourceTree::has(std::string_view file) const {
  return pack_.empty() ? is_regular_file(path_of(file)) : packed(file).has_value();
}

Result<std::string> SourceTree::read(std::string_view file) const {
  if (pack_.empty()) return read_file(path_of(file));
  const Place place = packed(file).value_or(Place());
  const auto text = decompress(Compression::zstd, place.frame);
  if (!text) return fail(text.error(), "Cannot read {} from the cache: {}.", path_of(file), text.error());
  return std::string(as_text(text->slice(place.offset, place.size)));
}

const std::string& SourceTree::kernel_version() const {
  if (kernel_version_) return *kernel_version_;
  const std::string makefile = has("Makefile") ? read("Makefile").value_or("") : "";
  std::map<std::string_view, std::string_view> values;
  for (const std::string_view line : split_lines(std::string_view(makefile).substr(0, 512))) {
    if (const std::vector<std::string_view> words = split(line, " =\t"); words.size() == 2) values[words[0]] = words[1];
  }
  return kernel_version_.emplace(
      values.contains("SUBLEVEL") ? fmt::format("{}.{}.{}", values["VERSION"], values["PATCHLEVEL"], values["SUBLEVEL"])
                                  : "");
}

}  // namespace probeline
