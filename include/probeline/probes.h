// Defining, adding, listing and deleting tracefs probes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probeline/point.h"

namespace probeline {

struct Request {
  Target target;
  std::string spec;
};

struct ProbeOptions {
  std::vector<std::string> inside;  ///< Keep only the sites inside a function that matches one of these globs.
  std::size_t max_probes = 128;     ///< For each spec.
  bool no_inlines = false;          ///< For a function's entry, leave out the inlined copies.
  bool allow_missing = false;       ///< Record 0xdeade12d where an argument is unavailable, instead of failing.
  bool force = false;     ///< Number an event whose name is taken, and place a risky probe, instead of failing.
  bool dry_run = false;   ///< Do everything but write.
  bool cache = false;     ///< Also keep the definitions, for use where debug information is missing.
  bool portable = false;  ///< Never write a run-time address, which is another instruction after the next boot.
  Style style = Style::native;
};

/// One site of a request, as a line for tracefs.
struct Probe {
  std::string spec;
  std::string group;
  std::string event;
  std::string definition;  ///< Empty if the site is skipped.
  std::string skipped;     ///< Why the kernel would refuse the site.
  std::string build_id;
  std::string image;  ///< A module's name or a program's path; empty for the kernel.
  Site site;
  std::string requested_point;                   ///< The spec's place, for echoing.
  std::vector<std::string> requested_arguments;  ///< As they were typed.
  /// The parts of `definition`, as in `InstalledProbe`. Only `define_probes` fills them in.
  std::string location;
  bool is_return = false;
  std::vector<std::string> arguments;
};

struct Definitions {
  std::vector<Probe> probes;  ///< Skipped ones too, even those of a request that failed for having no others.
  std::vector<Error> errors;  ///< One for each request that failed.
};

/// Resolves every request, and writes nothing.
Definitions define_probes(Session& session, const std::vector<Request>& requests, const ProbeOptions& options = {});

/// Installs all sites that are not skipped, or none. Gives the installed ones.
Result<std::vector<Probe>> add_probes(Session& session, const std::vector<Request>& requests,
                                      const ProbeOptions& options = {});

/// The same for probes that were defined earlier or elsewhere; it takes no debug information. Of each probe it needs
/// `definition` and `build_id`, which has to be that of the image here.
Result<std::vector<Probe>> apply_probes(Session& session, std::vector<Probe> probes, const ProbeOptions& options = {});

/// What tracefs says of an event's use.
struct EventState {
  bool enabled = false;
  bool awaits_module = false;         ///< Its module is not loaded, so it cannot fire.
  std::optional<std::uint64_t> hits;  ///< Of this site.
  std::optional<std::uint64_t> misses;
  std::string filter;
  std::vector<std::string> triggers;
};

/// One line of tracefs, whoever wrote it.
struct InstalledProbe {
  /// `kprobe` or `uprobe`; with the state, also `fprobe`, `tprobe`, `eprobe`, `synthetic` or `user`.
  std::string kind;
  std::string group;
  std::string event;
  std::string location;  ///< As the kernel has it.
  bool is_return = false;
  std::vector<std::string> arguments;  ///< `NAME=FETCH:TYPE`
  std::string image;                   ///< A module's name or a program's path; empty for the kernel.
  std::optional<LinkAddress> address;
  std::optional<Point> point;  ///< Missing if the location cannot be resolved.
  std::vector<Frame> frames;
  std::optional<EventState> state;  ///< If it was asked for.
};

struct ListOptions {
  bool with_state = false;  ///< Also lists the dynamic events that are no kprobes or uprobes.
  std::string module;       ///< The file of a module that cannot be found by its name.
};

/// `filter` is globs with `!`, `&`, `|` and parentheses, over `EVENT` and `GROUP:EVENT`.
Result<std::vector<InstalledProbe>> list_probes(Session& session, std::string_view filter = "*",
                                                const ListOptions& options = {});

struct Deletion {
  std::vector<std::string> removed;  ///< As `GROUP:EVENT`; only those that are really gone.
  std::vector<Error> errors;         ///< One for each event that stays, saying what holds it.
};

/// Goes on past events that are in use. ENOENT if the filter matches none. Of the options it takes `dry_run` and
/// `cache`.
Result<Deletion> delete_probes(Session& session, std::string_view filter, const ProbeOptions& options = {});

/// The specs that were added with `ProbeOptions::cache`, for one build of an image.
struct CachedSpecs {
  std::string image;  ///< A module's name or a program's path; empty for the kernel.
  std::string build_id;
  std::vector<std::string> specs;
};

Result<std::vector<CachedSpecs>> list_cached(std::string_view filter = "*");

}  // namespace probeline
