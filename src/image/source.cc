#include "image/source.h"

#include <algorithm>
#include <array>

#include "base/path.h"
#include "image/debuginfod.h"

// Debian has libiberty's MD5 in the library, but not its header.
extern "C" void* md5_buffer(const char* buffer, std::size_t size, void* result);

namespace probeline {

bool SourceText::has_md5(std::span<const std::uint8_t, 16> md5) const {
  const auto matches = [&](const std::string& text) {
    alignas(std::uint32_t) std::array<std::uint8_t, 16> own{};
    md5_buffer(text.data(), text.size(), own.data());
    // GNU as writes the checksum as one little-endian number.
    return std::ranges::equal(own, md5) || std::equal(own.rbegin(), own.rend(), md5.begin());
  };
  const auto with_line_ends = [&](std::string_view end) {
    std::string text;
    for (const std::string_view line : lines) text.append(line).append(end);
    return text;
  };
  return matches(contents) || matches(with_line_ends("\n")) || matches(with_line_ends("\r\n"));
}

Result<const SourceText*> Sources::find(const std::string& path) {
  auto known = files_.find(path);
  const auto with_lines = [](SourceText found) {
    auto text = std::make_unique<SourceText>(std::move(found));
    text->lines = split_lines(text->contents);
    return text;
  };
  if (known == files_.end()) known = files_.emplace(path, read(path).map(with_lines)).first;
  if (!known->second) return fail(known->second.error());
  return known->second->get();
}

MacroTable& Sources::macros_of(const std::string& path) {
  MacroTable::Build build{.read = [this](const std::string& header) -> std::optional<std::string_view> {
    const auto [text, is_new] = headers_.try_emplace(header);
    if (is_new) text->second = read(header).map([](SourceText found) { return std::move(found.contents); });
    return text->second ? std::optional<std::string_view>(*text->second) : std::nullopt;
  }};
  if (image_.is_in_kernel()) {
    const std::string own = fmt::format("arch/{}/include", image_.arch->kernel.source_folder);
    build.include_folders = {own, "include", own + "/uapi", "include/uapi"};
    build.prelude = {
        "#define __KERNEL__\n#define CONFIG_64BIT\n#define CONFIG_MMU\n"
        "#undef __ASSEMBLY__\n#undef __ASSEMBLER__\n#undef __CHECKER__\n",
        image_.arch->kernel.sure_options};
  }
  return macros_.try_emplace(path, path, std::move(build)).first->second;
}

// The tree may have been built under any prefix, so ever shorter ends of the path are tried. A kernel's relative path
// starts at the top of its tree already: a shorter one would be another file.
std::vector<std::string> Sources::ends_of(const std::string& path) const {
  std::vector<std::string> ends;
  const bool is_exact = image_.is_in_kernel() && !path.starts_with('/');
  for (std::string_view rest = path; !rest.empty() && (ends.empty() || !is_exact);) {
    consume(rest, "/");
    ends.emplace_back(rest);
    rest.remove_prefix(before_any(rest, "/").size());
  }
  return ends;
}

std::vector<std::string> Sources::places_outside_trees(const std::string& path) const {
  std::vector<std::string> places;
  // A module may have been built outside the kernel's tree.
  if (!options_.source_dir.empty() && (image_.kind != Image::Kind::module || !path.starts_with('/'))) return places;
  if (path.starts_with('/') && !options_.symfs.empty()) places.push_back(under_root(options_.symfs, path));
  places.push_back(path);
  if (image_.debug && !path.starts_with('/')) places.push_back(join_path(directory_of(image_.debug->path()), path));
  // DKMS builds in a copy, /var/lib/dkms/NAME/VERSION/build, which it then removes.
  const std::vector<std::string_view> parts = split(path, "/");
  if (path.starts_with("/var/lib/dkms/") && parts.size() > 6)
    places.push_back(under_root(options_.symfs, fmt::format("/usr/src/{}-{}/{}", parts[3], parts[4], parts[6].data())));
  return places;
}

Result<SourceText> Sources::read(const std::string& path) const {
  std::vector<std::string> tried;
  std::optional<Result<SourceText>> of_other_version;
  const auto in_trees = [&](const std::vector<SourceTree>& trees) -> std::optional<Result<SourceText>> {
    for (const SourceTree& tree : trees) {
      for (const std::string& end : ends_of(path)) {
        tried.push_back(tree.path_of(end));
        if (!tree.has(end)) continue;
        const std::string version = is_part_of_kernel_ ? tree.kernel_version() : "";
        const bool fits = version.empty() || kernel_->identity().may_be_built_from(version);
        auto text = tree.read(end).map([&](std::string contents) {
          return SourceText{tried.back(), std::move(contents), fits ? "" : version};
        });
        if (fits) return text;
        if (!of_other_version) of_other_version = std::move(text);
      }
    }
    return std::nullopt;
  };
  if (auto text = kernel_ != nullptr ? in_trees(*TRY(kernel_->given_sources())) : std::nullopt) return std::move(*text);
  // A relative path of a kernel may as well be a file of any tree that we happen to be in.
  const bool has_own = is_part_of_kernel_ && !path.starts_with('/');
  if (auto text = has_own ? in_trees(kernel_->own_sources()) : std::nullopt) return std::move(*text);
  for (const std::string& place : places_outside_trees(path)) {
    tried.push_back(place);
    if (is_regular_file(place)) return SourceText{place, TRY(read_file(place))};
  }
  if (auto text = is_part_of_kernel_ && !has_own ? in_trees(kernel_->own_sources()) : std::nullopt)
    return std::move(*text);
  if (of_other_version) return std::move(*of_other_version);

  const bool may_download = path.starts_with('/') && !image_.build_id.empty();
  if (const auto found = may_download ? download_source(image_.build_id, path, options_) : fail(Error()))
    return SourceText{*found, TRY(read_file(*found))};
  const auto hidden =
      std::ranges::find_if(tried, [](const std::string& place) { return !file_status(place) && !is_absent(place); });
  if (hidden != tried.end()) TRY(read_file(*hidden));
  Error missing =
      make_error(ErrorKind::not_found, "Failed to find source file path: there is no {}.",
                 tried.empty() ? path : tried.front(), Advice{"Give the source tree with", Control::source_dir, "DIR"});
  if (is_part_of_kernel_ && kernel_->advice_on_source().control == Control::fetch)
    add_advice(missing, kernel_->advice_on_source());
  return fail(missing);
}

}  // namespace probeline
