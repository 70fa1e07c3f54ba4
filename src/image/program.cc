#include "image/program.h"

#include "base/file.h"
#include "base/path.h"

namespace probeline {
namespace {

std::string root_of(int pid) { return fmt::format("/proc/{}/root", pid); }

/// Unlike in real_path, a link to an absolute path stays inside `root`, as it does for a process in there.
std::string real_path_under(const std::string& root, const std::string& path) {
  constexpr int most_links = 40;
  std::string done;
  std::string rest = path;
  for (int links = 0; !rest.empty();) {
    const std::string component(before_any(rest, "/"));
    rest.erase(0, component.size() + 1);
    const std::string next = normal_path(fmt::format("/{}/{}", done, component));
    const std::string target = link_target(root + next);
    if (target.empty() || ++links > most_links) {
      done = next;
    } else {
      if (target.starts_with('/')) done.clear();
      rest = fmt::format("{}/{}", target, rest);
    }
  }
  return under_root(root, done);
}

std::vector<std::string> library_directories() {
  std::vector<std::string> directories;
  const std::string preferred = environment("LD_LIBRARY_PATH");
  for (const std::string_view directory : split(preferred, ":")) directories.emplace_back(directory);
  const std::string triplet(host_arch().triplet);
  for (const std::string_view prefix : {"/usr/local", "/usr", ""}) {
    for (const std::string& folder : {"/lib/" + triplet, std::string("/lib64"), std::string("/lib")}) {
      directories.push_back(fmt::format("{}{}", prefix, folder));
    }
  }
  return directories;
}

std::string package_advice(std::string_view path) {
  if (is_called(path, "libc")) return "Install libc6-dbg (Debian, Ubuntu) or glibc-debuginfo (Fedora, SUSE)";
  return fmt::format("Rebuild it with -g, or install the -dbgsym or -debuginfo package of {}", base_name(path));
}

std::vector<std::string> roots_for(int pid, const Options& options) {
  std::vector<std::string> roots{options.symfs};
  // A namespace can have the host's root folder, and other things mounted below it.
  const auto is_like_ours = [&] {
    return is_same_file(root_of(pid), "/") && is_same_file(fmt::format("/proc/{}/ns/mnt", pid), "/proc/self/ns/mnt");
  };
  if (pid != 0 && !is_like_ours()) roots.insert(roots.begin(), root_of(pid));
  return roots;
}

}  // namespace

bool is_called(std::string_view path, std::string_view name) {
  if (contains(name, "/")) return path == name || path == real_path(std::string(name));
  std::string_view rest = base_name(path);
  if (!consume(rest, name)) return false;
  // `libc` is libc.so.6 and libc-2.31.so, but not libcrypt.so.1 or libc-client.so.
  return rest.empty() || rest.starts_with(".so") ||
         (rest.size() > 1 && contains_any(rest.substr(0, 1), ".-") && is_digit(rest[1]) && contains(path, ".so"));
}

Result<std::string> find_program(const std::string& name, int pid, const Options& options) {
  const std::string root = roots_for(pid, options).front();
  const auto resolved = [&](const std::string& path) {
    return root.empty() ? real_path(path) : real_path_under(root, path);
  };
  if (is_regular_file(resolved(name))) return resolved(name);
  if (pid == 0 && is_regular_file(name)) return real_path(name);
  if (contains(name, "/") && is_directory(resolved(name))) return fail(EISDIR, "{} is a folder, not a program.", name);
  if (contains(name, "/"))
    return fail(ErrorKind::not_found, "Failed to get the absolute path of {}: there is no such file.", name);

  const std::string commands = environment("PATH");
  for (const std::string_view directory : split(commands, ":")) {
    if (const std::string path = resolved(join_path(directory, name)); is_regular_file(path)) return path;
  }
  for (const std::string& directory : library_directories()) {
    for (const std::string& entry : list_directory(resolved(directory))) {
      if (!is_called(entry, name) && !is_called(entry, "lib" + name)) continue;
      // libc.so is a linker script.
      if (const std::string path = resolved(join_path(directory, base_name(entry))); ElfFile::open(path)) return path;
    }
  }
  return fail(ErrorKind::not_found,
              "There is no program or library called {} here, in $PATH or in the library folders.", name);
}

Result<Image> load_program(const std::string& path, int pid, Download download, const Options& options) {
  DebugQuery query{
      .binary = TRY(ElfFile::open(path)), .path = path, .roots = roots_for(pid, options), .download = download};
  if (query.binary->is_relocatable())
    return fail(ErrorKind::invalid, "{} is a module or an object file, not a program.", path,
                Advice{"Use", Control::module});
  query.build_id = query.binary->build_id().value_or("");
  if (path.starts_with(query.roots.front())) query.path.erase(0, under_root(query.roots.front(), "").size());
  // With --symfs the file stands in for one on the probed machine; in a namespace, the kernel must be led to it.
  return load_image(Image::Kind::program, pid == 0 ? query.path : path, query, package_advice(path), options);
}

Result<Image> load_mapped_program(int pid, const Mapping& mapping, Download download, const Options& options) {
  DebugQuery query{.build_id = mapping.image.build_id, .roots = roots_for(pid, options), .download = download};
  if (mapping.image.path.starts_with('/')) query.path = mapping.image.path;
  if (!mapping.file.empty()) {
    query.binary = ElfFile::open(mapping.file).value_or(nullptr);
  } else if (query.path.empty()) {
    query.binary = ElfFile::from_bytes(mapping.image.path, TRY(copy_image(pid, mapping))).value_or(nullptr);
  }
  // Overwritten in place, a file keeps its inode but is no longer what was loaded.
  if (query.binary && query.binary->build_id().value_or("") != query.build_id) query.binary = nullptr;
  Image image =
      TRY(load_image(Image::Kind::program, query.binary && !mapping.file.empty() ? mapping.file : mapping.image.path,
                     query, package_advice(mapping.image.path), options));
  image.segments = mapping.segments;
  image.installed_path = mapping.image.path;
  image.is_reachable = query.binary && !mapping.file.empty();
  return image;
}

}  // namespace probeline
