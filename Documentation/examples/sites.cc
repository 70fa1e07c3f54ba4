// Prints each address that a spec stands for, and how `probe -l` would show it.
//
//     g++ -std=c++20 sites.cc $(pkg-config --cflags --libs probeline) -o sites
//     ./sites vmlinux vfs_read:+6
#include <probeline/point.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: sites VMLINUX SPEC\n";
    return 2;
  }
  probeline::Session session({.vmlinux = argv[1]});
  const probeline::Target kernel;
  const auto sites = probeline::find_sites(session, kernel, argv[2]);
  if (!sites) {
    std::cerr << sites.error().message << '\n';
    return 1;
  }
  for (const probeline::Site& site : *sites) {
    const auto point = probeline::point_at(session, kernel, site.address);
    std::cout << "0x" << std::hex << site.address.value << ' ' << (point ? to_string(*point) : point.error().message)
              << '\n';
  }
}
