#include "objects/sysctls.h"

#include <set>

namespace probeline {
namespace {

/// A folder keeps a tree of nodes. Each is in an array beside that of the entries that were registered together.
void add_folder(const KernelObject& folder, const std::string& prefix, std::set<std::uint64_t>& seen,
                std::vector<Sysctl>& sysctls) {
  for (std::vector<KernelObject> open{folder["root.rb_node"]}; !open.empty();) {
    const KernelObject link = open.back();
    open.pop_back();
    if (!link || !seen.insert(link.address()).second) continue;
    open.insert(open.end(), {link["rb_left"], link["rb_right"]});
    const KernelObject node = link.container("ctl_node", "node"), header = node["header"];
    if (!header) continue;
    const KernelObject entry =
        header["ctl_table"].element((node.address() - header["node"].address()) / node.type().size());
    const std::uint64_t mode = entry["mode"].number();
    if (S_ISDIR(mode))
      add_folder(header.container("ctl_dir", "header"), prefix + entry["procname"].text() + ".", seen, sysctls);
    if ((mode & S_IFMT) == 0 && (mode & S_IWUSR) != 0)
      sysctls.push_back({prefix + entry["procname"].text(), entry["data"].number(), entry["maxlen"].number()});
  }
}

}  // namespace

std::vector<Sysctl> list_sysctls(const KernelObject& set) {
  std::vector<Sysctl> sysctls;
  std::set<std::uint64_t> seen;
  add_folder(set["dir"], "", seen, sysctls);
  return sysctls;
}

}  // namespace probeline
