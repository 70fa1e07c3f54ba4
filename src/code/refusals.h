// Where the kernel is certain to refuse a probe. It answers "Invalid argument" to all of these; the image has the
// tables that it decides by. And one place where it takes a probe, and dies of it.
// kernel_tables.cc reads the tables, and `can_step` in arch/ judges single instructions.
#pragma once

#include <optional>
#include <string_view>

#include "base/range.h"
#include "image/image.h"

namespace probeline {

enum class Refusal {
  outside_text,
  blacklisted,
  notrace,
  jump_label,
  static_call,
  bug_site,
  ftrace_site,
  fault_fixup,
  instruction,
  long_call
};

/// A word or two, such as "notrace".
std::string_view name_of(Refusal refusal);
/// What the reason means.
std::string_view explain(Refusal refusal);
/// Whether it rules out a whole function rather than one instruction.
constexpr bool covers_function(Refusal refusal) { return refusal <= Refusal::notrace; }

/// The addresses in an image's tables, each sorted.
struct KernelTables {
  FlatArray<Range> text;       ///< Empty if all code can be probed.
  FlatArray<Range> blacklist;  ///< Without overlaps.
  FlatArray<Range> patched;    ///< Code that alternatives may replace at boot.
  FlatArray<Range> detours;    ///< From an instruction to where a static key, an alternative or a fault can lead.
  FlatArray<LinkAddress> ftrace_sites, jump_labels, static_calls, bug_sites, fault_fixups;
  FlatArray<std::uint8_t> checks_notrace;  ///< One element if the kernel refuses functions without an ftrace site.
  FlatArray<char> unread;                  ///< The names of the tables whose layout is unknown, each after a space.

  static KernelTables read(const Image& image);

  template <class Visit>
  void each_array(Visit&& visit) {
    for (FlatArray<Range>* ranges : {&text, &blacklist, &patched, &detours}) visit(*ranges);
    for (FlatArray<LinkAddress>* sites : {&ftrace_sites, &jump_labels, &static_calls, &bug_sites, &fault_fixups})
      visit(*sites);
    visit(checks_notrace);
    visit(unread);
  }
};

class RefusalCheck {
 public:
  /// For a module, `kernel` is the check of its kernel, if that is known.
  RefusalCheck(const Image& image, const RefusalCheck* kernel);

  std::optional<Refusal> at(LinkAddress address) const;
  bool is_patched(LinkAddress address) const;
  const KernelTables& tables() const { return tables_; }

 private:
  bool is_blacklisted(LinkAddress address, const Symbol* symbol) const;
  bool is_notrace(const Symbol& symbol) const;
  bool lacks_ftrace_site(const Symbol& symbol) const;
  std::vector<const Symbol*> originals_of(const Symbol& clone) const;

  const Image& image_;
  KernelTables tables_;
  bool checks_notrace_;
};

}  // namespace probeline
