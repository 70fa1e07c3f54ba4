// Facts of the kernel that this machine runs.
#pragma once

#include <string>

namespace probeline {

/// Whether lockdown forbids probes.
bool is_locked_down();

bool is_tracefs(const std::string& path);
/// If tracefs is mounted nowhere, this is where it belongs.
std::string tracefs_mount_point();
/// False if it is not mounted there and cannot be.
bool ensure_tracefs_at(const std::string& path);

}  // namespace probeline
