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
  if (known == files_.end()) known = files_.emplace(path, read(path)).first;
  if (!known->second) return fail(known->second.error());
  return known->second->get();
}

MacroTable& Sources::macros_of(const std::string& path) {
  MacroTable::Build build{.read = [this](const std::string& header) -> std::optional<std::string_view> {
    const auto [text, is_new] = headers_.try_emplace(header);
    if (is_new) text->second = locate(header).and_then([](const std::string& found) { return read_file(found); });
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

Result<std::string> Sources::locate(const std::string& path) const {
  std::vector<std::string> candidates;
  if (options_.source_dir.empty()) {
    candidates.push_back(path);
    if (image_.debug && !path.starts_with('/'))
      candidates.push_back(join_path(directory_of(image_.debug->path()), path));
  } else {
    // The tree may have been built under any prefix, so ever shorter ends of the path are tried. A kernel's relative
    // path starts at the top of its tree already: a shorter one would be another file.
    const bool is_exact = image_.is_in_kernel() && !path.starts_with('/');
    for (std::string_view rest = path; !rest.empty() && (candidates.empty() || !is_exact);) {
      consume(rest, "/");
      candidates.push_back(join_path(options_.source_dir, rest));
      rest.remove_prefix(before_any(rest, "/").size());
    }
    // A module may have been built outside the kernel's tree.
    if (image_.kind == Image::Kind::module && path.starts_with('/')) candidates.push_back(path);
  }
  const auto local = std::ranges::find_if(candidates, is_regular_file);
  if (local != candidates.end()) return *local;
  const auto hidden = std::ranges::find_if(
      candidates, [](const std::string& candidate) { return !file_status(candidate) && !is_absent(candidate); });
  const bool may_download = path.starts_with('/') && !image_.build_id.empty();
  std::string found = may_download ? download_source(image_.build_id, path, options_).value_or("") : "";
  if (found.empty() && hidden != candidates.end()) TRY(read_file(*hidden));
  if (found.empty()) {
    return fail(ErrorKind::not_found, "Failed to find source file path: there is no {}.",
                candidates.empty() ? path : candidates.front(),
                Advice{"Give the source tree with", Control::source_dir, "DIR"});
  }
  return found;
}

Result<std::unique_ptr<SourceText>> Sources::read(const std::string& path) const {
  const std::string found = TRY(locate(path));
  auto text = std::make_unique<SourceText>(SourceText{found, TRY(read_file(found))});
  text->lines = split_lines(text->contents);
  return text;
}

}  // namespace probeline
