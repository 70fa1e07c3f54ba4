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

Result<void> write_pack(const std::string& archive, const Options& options, const StoreFolder::Writer& write) {
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> files;
  std::uint64_t size = 0;
  const bool is_in_package = is_package(archive);
  TRY(read_archive(archive, options, [&](const ArchivedFile& file) -> Result<bool> {
    if (!may_be_read(file.path) || (is_in_package && !file.path.starts_with("linux"))) return true;
    std::string text;
    TRY(file.read([&](Bytes part) -> Result<void> {
      if (text.size() <= largest_source_file) text += as_text(part);
      return {};
    }));
    if (text.size() > largest_source_file) return true;
    const std::string frame = TRY(compress_zstd(text));
    files[file.path] = {size, frame.size()};
    size += frame.size();
    return write(as_bytes(frame)).map([] { return true; });
  }));
  if (files.empty()) return fail(ErrorKind::not_found, "{} has no source files.", archive);
  // Most tarballs have one folder at their top, which is no part of a file's path.
  const std::string top = fmt::format("{}/", before_any(files.begin()->first, "/"));
  const bool has_top = files.begin()->first.starts_with(top) && files.rbegin()->first.starts_with(top);
  std::string index;
  for (const auto& [path, place] : files)
    index += fmt::format("{}\t{}\t{}\n", path.substr(has_top ? top.size() : 0), place.first, place.second);
  TRY(write(as_bytes(index)));
  return write({reinterpret_cast<const std::uint8_t*>(&size), sizeof size});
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

std::optional<Bytes> SourceTree::packed(std::string_view file) const {
  const std::string wanted = normal_path(file);
  const std::size_t end = pack_.size() - std::min<std::size_t>(pack_.size(), 8);
  const std::uint64_t start = std::min<std::uint64_t>(Cursor(pack_.all(), end).u64(), end);
  for (std::string_view lines = as_text(pack_.slice(start, end - start)); !lines.empty();) {
    const std::size_t middle = lines.substr(0, lines.size() / 2).rfind('\n') + 1;
    const std::string_view line = before_any(lines.substr(middle), "\n");
    const std::vector<std::string_view> words = split(line, "\t");
    if (words.size() != 3) break;
    if (words[0] == wanted)
      return pack_.slice(parse_decimal(words[1]).value_or(0), parse_decimal(words[2]).value_or(0));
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
  const auto text = decompress(Compression::zstd, packed(file).value_or(Bytes()));
  if (!text) return fail(text.error(), "Cannot read {} from the cache: {}.", path_of(file), text.error());
  return std::string(as_text(text->all()));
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
