#include "causes/arguments.h"

#include <fcntl.h>
#include <linux/magic.h>

#include "base/text.h"
#include "values/named_constants.h"

namespace probeline {
namespace {

std::string field_of(std::size_t argument, std::string_view part) { return fmt::format("{} of {}", part, argument); }

/// As /proc/PID/fd has it. The entry is read only now, so it has to lead to the same inode still.
std::string name_of_open_file(LiveKernel& kernel, const Capture::Values& state, std::size_t argument) {
  const auto number = [&](std::string_view part, std::size_t index = 0) {
    return state.number(field_of(argument, part), index);
  };
  if (number("file system") == SOCKFS_MAGIC) return fmt::format("socket:[{}]", number("inode"));
  if (number("file system") == PIPEFS_MAGIC) return fmt::format("pipe:[{}]", number("inode"));
  if (number("file system") == ANON_INODE_FS_MAGIC) return "anon_inode:" + state.text(field_of(argument, "name"));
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

void describe_arguments(Call& call, LiveKernel& kernel, const Capture::Values& state) {
  // These have changed the descriptor by the time that it is looked at.
  const bool replaces_descriptor = call.system_call == "close" || call.system_call.starts_with("dup");
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    Value& argument = call.arguments[index];
    if (!argument.is_number || !argument.readable.empty()) continue;
    argument.readable = name_of_constant(call.system_call, index, argument.number,
                                         index != 0 ? std::optional(call.arguments[index - 1].number) : std::nullopt);
    if (!is_descriptor(argument.name)) continue;
    if (static_cast<int>(argument.number) == AT_FDCWD && argument.name.ends_with("dfd")) argument.readable = "AT_FDCWD";
    const bool is_known = !replaces_descriptor || (index == 0 && call.system_call != "close");
    if (const std::string name = is_known ? name_of_open_file(kernel, state, index) : ""; !name.empty())
      argument.readable = fmt::format("{}<{}>", argument.text, name);
  }
}

}  // namespace probeline
