#include "causes/arguments.h"

#include <fcntl.h>
#include <linux/magic.h>

#include "base/text.h"
#include "values/named_constants.h"

namespace probeline {
namespace {

std::string field_of(std::size_t argument, std::string_view part) { return fmt::format("{} of {}", part, argument); }

std::string name_without_path(std::uint64_t file_system, std::uint64_t inode, const std::string& entry) {
  if (file_system == SOCKFS_MAGIC) return fmt::format("socket:[{}]", inode);
  if (file_system == PIPEFS_MAGIC) return fmt::format("pipe:[{}]", inode);
  return file_system == ANON_INODE_FS_MAGIC ? "anon_inode:" + entry : "";
}

/// As /proc/PID/fd has it. The entry is read only now, so it has to lead to the same inode still.
std::string name_of_open_file(KernelState& kernel, const Capture::Values& state, std::size_t argument) {
  const auto number = [&](std::string_view part, std::size_t index = 0) {
    return state.number(field_of(argument, part), index);
  };
  if (std::string name =
          name_without_path(number("file system"), number("inode"), state.text(field_of(argument, "name")));
      !name.empty())
    return name;
  const KernelPath path{kernel.object("vfsmount", number("path", 0)).container("mount", "mnt"),
                        kernel.object("dentry", number("path", 1))};
  const bool is_same = path.dentry["d_inode"] && path.dentry["d_inode.i_ino"].number() == number("inode") &&
                       path.dentry["d_sb"] == path.mount["mnt.mnt_sb"] &&
                       path.dentry["d_name.name"].text().starts_with(state.text(field_of(argument, "name")));
  return is_same ? name_of_path(path, root_in(kernel, state)) : "";
}

}  // namespace

bool is_descriptor(std::string_view parameter) {
  return parameter.ends_with("fd") || parameter.starts_with("fd_") || parameter == "fildes" || parameter == "fdin" ||
         parameter == "fdout";
}

void capture_descriptor(Capture& state, KernelTypes& types, std::size_t argument) {
  const Capture::Root file{"file", file_of_argument(types, argument)};
  state.add(field_of(argument, "path"), file, "f_path");
  state.add(field_of(argument, "inode"), file, "f_inode.i_ino");
  state.add(field_of(argument, "file system"), file, "f_inode.i_sb.s_magic");
  state.add_text(field_of(argument, "name"), file, "f_path.dentry.d_name.name", 24);
}

std::string name_of_file(const KernelObject& file, const KernelPath& root) {
  const std::string name = name_without_path(file["f_inode.i_sb.s_magic"].number(), file["f_inode.i_ino"].number(),
                                             file["f_path.dentry.d_name.name"].text());
  return name.empty() ? name_of_path(KernelPath::at(file["f_path"]), root) : name;
}

void describe_arguments(std::string_view system_call, std::vector<Value>& arguments,
                        const std::function<std::string(std::size_t)>& name_of_descriptor) {
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    Value& argument = arguments[index];
    if (!argument.is_number || !argument.readable.empty()) continue;
    const auto previous = index != 0 ? std::optional(arguments[index - 1].number) : std::nullopt;
    argument.readable = name_of_constant(system_call, index, argument.number, previous);
    if (!is_descriptor(argument.name)) continue;
    if (static_cast<int>(argument.number) == AT_FDCWD && argument.name.ends_with("dfd")) argument.readable = "AT_FDCWD";
    if (const std::string name = name_of_descriptor(index); !name.empty())
      argument.readable = fmt::format("{}<{}>", argument.text, name);
  }
}

void describe_arguments(Call& call, KernelState& kernel, const Capture::Values& state) {
  describe_arguments(call.system_call, call.arguments, [&](std::size_t index) {
    // These have changed the descriptor by the time that it is looked at.
    const bool is_replaced = call.system_call == "close" || (call.system_call.starts_with("dup") && index != 0);
    return is_replaced ? "" : name_of_open_file(kernel, state, index);
  });
}

}  // namespace probeline
