// From the names in a spec to the symbols, definitions and files that they mean.
#pragma once

#include <string>
#include <vector>

#include "resolve/open_image.h"

namespace probeline {

/// A function's name as a user typed it: plain, a glob, or with as many C++ or Rust scopes as they cared to give.
class NamePattern {
 public:
  explicit NamePattern(std::string text) : text_(std::move(text)), is_glob_(probeline::is_glob(text_)) {}

  const std::string& text() const { return text_; }
  bool is_glob() const { return is_glob_; }
  /// Whether it names one ELF symbol, such as `f.part.0` or `f@V1`, rather than a function of the source.
  bool is_symbol() const { return !is_glob_ && !contains(text_, "::") && symbol_stem(text_) != text_; }

  bool matches_plain(std::string_view name) const { return name == text_ || (is_glob_ && glob_matches(text_, name)); }
  bool matches_mangled(std::string_view linkage_name) const;
  bool matches(const Unit& unit, const Function& function) const;

 private:
  bool matches_qualified(std::string_view name) const;

  std::string text_;
  bool is_glob_;
};

enum class Clones { no, yes };

/// Code symbols, by address, one for each address. With clones, `f` finds `f.isra.0` too, but never a piece.
std::vector<const Symbol*> select_symbols(const OpenImage& image, const NamePattern& name, Clones clones);

/// Which files a typed path means. It matches on whole components, and the closest kind of match that exists wins: the
/// path as it is shown, then any path that ends with it, then a path that it ends with, as one in another checkout
/// does.
class FileChoice {
 public:
  explicit FileChoice(const std::string& typed);

  /// Each candidate is offered first, and asked about afterwards.
  void offer(const Unit& unit, std::uint32_t file) { best_ = std::max(best_, closeness(unit, file)); }
  bool is_chosen(const Unit& unit, std::uint32_t file) const {
    return typed_.empty() || (best_ > 0 && closeness(unit, file) == best_);
  }

 private:
  int closeness(const Unit& unit, std::uint32_t file) const;

  std::string typed_;
  int best_ = 0;
};

/// What a spec means in one unit: some functions or, if it names none, some files.
struct Selection {
  Unit::Shared unit;
  std::vector<std::uint32_t> functions;
  std::vector<std::uint32_t> files;
};

/// The definitions that have code under that name, or whose symbol has it. `file` may be empty.
Result<std::vector<Selection>> select_functions(OpenImage& image, const NamePattern& name, const std::string& file);
Result<std::vector<Selection>> select_files(OpenImage& image, const std::string& file);

/// Whether an image has such a function or, if `function` is empty, such a file.
bool has_name(OpenImage& image, const std::string& function, const std::string& file);

}  // namespace probeline
