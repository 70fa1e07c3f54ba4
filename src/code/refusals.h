// Where the kernel is certain to refuse a probe. It answers "Invalid argument" to all of these; the image has the
// tables that it decides by. And the places where it takes a probe that then does harm.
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
  cfi_check,
  long_call,
  exclusive_sequence,
  signed_branch,
  no_code
};

/// A word or two, such as "notrace".
std::string_view name_of(Refusal refusal);
/// What the reason means.
std::string_view explain(Refusal refusal);
/// Whether it rules out a whole function rather than one instruction.
constexpr bool covers_function(Refusal refusal) { return refusal <= Refusal::notrace; }
/// Whether the kernel may take the probe, and harm depends on what then runs.
constexpr bool can_be_forced(Refusal refusal) { return refusal >= Refusal::exclusive_sequence; }

/// The addresses in an image's tables, each sorted.
struct KernelTables {
  FlatArray<Range> text;        ///< Empty if all code can be probed.
  FlatArray<Range> blacklist;   ///< Without overlaps.
  FlatArray<Range> patched;     ///< Code that alternatives or CFI may replace at boot.
  FlatArray<Range> cfi_checks;  ///< The instructions before an indirect call that test its target's type.
  FlatArray<Range> detours;     ///< From an instruction to where a static key, an alternative or a fault can lead.
  FlatArray<LinkAddress> ftrace_sites, jump_labels, static_calls, bug_sites, fault_fixups;
  FlatArray<LinkAddress> warning_sites;    ///< These are the bug sites that the kernel goes on after.
  FlatArray<std::uint8_t> checks_notrace;  ///< One element if the kernel refuses functions without an ftrace site.
  FlatArray<std::uint8_t> misjudges_signed_branches;  ///< One element if a probed `jle` or `jg` may go the wrong way.
  FlatArray<char> unread;  ///< The names of the tables whose layout is unknown, each after a space.

  static KernelTables read(const Image& image);

  template <class Visit>
  void each_array(Visit&& visit) {
    for (FlatArray<Range>* ranges : {&text, &blacklist, &patched, &cfi_checks, &detours}) visit(*ranges);
    for (FlatArray<LinkAddress>* sites :
         {&ftrace_sites, &jump_labels, &static_calls, &bug_sites, &fault_fixups, &warning_sites})
      visit(*sites);
    visit(checks_notrace);
    visit(misjudges_signed_branches);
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
  std::optional<Refusal> of_kernel_instruction(LinkAddress address) const;
  std::vector<const Symbol*> originals_of(const Symbol& clone) const;

  const Image& image_;
  KernelTables tables_;
  bool checks_notrace_;
  bool misjudges_signed_branches_;
};

}  // namespace probeline
