// Puts programs on instructions. The kprobe and uprobe event sources of perf do that with descriptors alone, and are
// used wherever they will do. The rest takes an event of tracefs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "bpf/miss_audit.h"
#include "bpf/objects.h"
#include "bpf/temporary_events.h"
#include "image/image.h"
#include "probeline/session.h"

namespace probeline::bpf {

/// The most that the kernel grants a return probe, for all tasks together.
inline constexpr unsigned most_return_probe_calls = 4096;

/// Where a probe goes.
struct Hook {
  bool is_user = false;
  bool is_return = false;
  std::string module;
  std::string name;  ///< A symbol, or a program's path.
  std::uint64_t offset = 0;
  std::uint64_t semaphore = 0;
  const Image* image = nullptr;  ///< This and `address` are set if they are known.
  LinkAddress address;
  bool starts_function = false;

  std::string full_name() const { return module.empty() ? name : module + ":" + name; }
};

/// Whose memory a uprobe is put into, or who gets a breakpoint. Without a thread, it is every process.
struct Confinement {
  int thread = 0;
  bool includes_descendants = false;
};

struct Attachment {
  Descriptor program, event, link;
  Descriptor inherited_event;
  Hook hook;  ///< The first, if there are several.
  std::size_t probes = 1;
  std::string tracefs_event;  ///< If it has one.
  std::optional<MissAudit> audit;
};

/// It has to outlive its attachments.
class Attacher {
 public:
  /// `must_stop` is asked between the probes of one event.
  Attacher(const Options& options, std::function<bool()> must_stop)
      : options_(options), must_stop_(std::move(must_stop)) {}

  /// EILSEQ if it is the place that the kernel refuses.
  Result<Attachment> attach(const Hook& hook, const Assembler& code, const Confinement& confinement);

  /// Whether `attach_together` can be used.
  bool has_tracefs();
  using Refusals = std::map<std::size_t, Error>;
  /// One program on several hooks of one kind, as one event: the kernel takes far longer to add and remove an event
  /// than a probe. It refuses kprobes one by one, which are then left out, but uprobes only all together.
  Result<Attachment> attach_together(std::span<const Hook> hooks, const Assembler& code, const Confinement& confinement,
                                     Refusals& refusals);
  /// The attachment must have an event of tracefs, and a program that counts its runs in `audit`.
  void start_audit(Attachment& attachment, MissAudit audit) const;
  void detach(Attachment attachment) const;
  /// The probes stop at once, but their event stays for now. Removing it takes a grace period for each.
  void retire(Attachment attachment);
  /// Removes one such event, if there are many.
  void tidy_up();

  /// How often the kernel skipped the probes, as when one fired inside another; nothing if the kernel does not tell.
  std::optional<std::uint64_t> missed(const Attachment& attachment) const;
  /// The calls that a return probe of the kernel skipped, whichever task made them.
  std::optional<std::uint64_t> skipped_returns(const Attachment& attachment) const;

 private:
  /// Null, with a warning that ends in `consequence`, if tracefs cannot be used.
  TemporaryEvents* tracefs_or_warn(std::string_view consequence);
  Result<void> open_event(Attachment& attachment, const Confinement& confinement);

  const Options& options_;
  std::function<bool()> must_stop_;
  bool has_warned_ = false;
  std::optional<Result<std::unique_ptr<TemporaryEvents>>> temporary_events_;
  std::vector<std::string> retired_events_;
};

Result<Attachment> attach_to_tracepoint(const char* name, const Assembler& code);
/// The same by the id of its type in the kernel's BTF. The program can then follow its arguments without a helper.
Result<Attachment> attach_to_typed_tracepoint(std::uint32_t type, const Assembler& code);

/// Newer kernels let a task be preempted in a raw tracepoint's program, and skip the program for all other tasks on
/// that CPU until it goes on. That does not happen at the tracepoint's perf event. This gives the id of `GROUP/NAME`
/// where that event is needed and can be had.
std::optional<std::uint64_t> unpreemptible_event(std::string_view event);
/// The program's context is the event's record. It has to return 1, or other tools lose their records of the event.
Result<Attachment> attach_to_event(std::uint64_t id, const Assembler& code);

/// One for each CPU that is online.
Result<std::vector<Attachment>> attach_to_timers(std::uint64_t period_ns, const Assembler& code);
/// A hardware breakpoint on an instruction of the kernel: in one thread, or without one on each CPU. It fails with
/// ENOSPC if the debug registers are taken.
Result<std::vector<Attachment>> attach_to_breakpoint(RuntimeAddress address, const Assembler& code,
                                                     const Confinement& confinement);

}  // namespace probeline::bpf
