// Which variable a name means at a site, and how to read it there.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "resolve/site.h"
#include "spec/argument.h"
#include "spec/spec.h"
#include "variables/declarations.h"
#include "variables/fetch.h"
#include "variables/site_frame.h"

namespace probeline {

/// This says where the variables of a site are read.
enum class Vantage {
  site,
  site_and_entry,   ///< A second probe keeps the registers of the function's entry.
  function_return,  ///< The site is the entry. There are the parameters as they were passed, and `$retval`.
  tracepoint,  ///< The site is the entry of its `__traceiter_` function, which has the same parameters and one more.
};

class VariablesAt {
 public:
  /// The site has to outlive it. Fails without debug information, unless BTF will do.
  static Result<VariablesAt> open(OpenImage& image, const ResolvedSite& site, Vantage vantage = Vantage::site);

  /// Looks where the compiler would, then in the functions that this one is inlined in, then in all other units.
  Result<Fetch> fetch(const Argument& argument);

  Declarations declarations() const;

  struct Visible {
    const Variable* variable;
    Fetch fetch;
    bool is_global = false;
  };
  /// The parameters and locals of the site's own function that are in scope, in the order of their declarations.
  /// Finding where each one is takes time, which `is_wanted` can save.
  std::vector<Visible> locals(const std::function<bool(const Variable&)>& is_wanted = {});
  /// They include those of the functions around it, and those that its body declares further down.
  Result<std::vector<Visible>> all_locals();
  /// The unit's variables outside functions that no local hides.
  Result<std::vector<Visible>> file_scope();

  /// Whether the site is the entry of an unoptimized function, whose parameters are in place only after the prologue.
  bool is_before_prologue();
  /// At such an entry, this is the register that a parameter arrives in, if that is certain.
  std::optional<Storage> by_convention(const Variable& parameter);

 private:
  /// One function of the scope chain.
  struct Level {
    std::uint32_t scope;
    const Locals* locals;
    std::uint32_t line;  ///< It has got to this line, or 0 if only the address can tell.
  };

  VariablesAt(OpenImage& image, const ResolvedSite& site, std::vector<Level> levels, Vantage vantage);

  bool is_by_offset() const { return site_->view == Row::last_view; }
  Result<Fetch> find(const std::string& name);
  Result<std::optional<Visible>> find_visible(std::string_view name);
  std::optional<Visible> find_local(const Level& level, std::string_view name);
  Result<std::optional<Visible>> find_in_unit(std::string_view name);
  Fetch fetch_local(const Level& level, const Variable& variable);
  Fetch locate(const Level& level, const Variable& variable);
  Extent extent_of(const Level& level, const Variable& variable, const Fetch& fetch);
  Storage seen_from_afar(const Variable& variable, Storage storage);
  Result<Fetch> returned_value();
  bool has_taken_another_register(const Level& level, const Variable& parameter, const Fetch& fetch);
  LocationView view_for(const Variable& variable) const;
  std::uint32_t last_line_of(const Level& level, const Block& block) const;
  Failure explain_unknown(const std::string& name);

  OpenImage* image_;
  const ResolvedSite* site_;
  std::vector<Level> levels_;  ///< They are in the order of look-up.
  SiteFrame frame_;
  Vantage vantage_;
};

/// Gives what a function has returned in a general register. It fails with `optimized_out` if that is nothing.
Result<Fetch> result_of(const Variable& function, const Arch& arch);

/// Moves entries after their prologue where the arguments need it, and says so.
Result<void> skip_prologues(OpenImage& image, const Spec& spec, Sites& sites);

}  // namespace probeline
