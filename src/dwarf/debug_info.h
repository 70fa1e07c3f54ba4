#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "dwarf/address_map.h"
#include "dwarf/name_index.h"
#include "image/image.h"
#include "model/unit.h"

namespace probeline {

/// An image's DWARF behind its indices. Each index is loaded or built when it is first asked, so a query pays for no
/// other. `unit` and `read_unit` may be called from several threads at once; the rest from one.
class DebugInfo {
 public:
  /// Fails with `image.no_debug` if the image has none.
  static Result<std::unique_ptr<DebugInfo>> open(const Image& image, const Options& options);
  DebugInfo(const Image& image, const Options& options, DwarfFile::Shared file);

  const DwarfFile& file() const { return *file_; }

  const NameIndex& functions() {
    return name_index(functions_, "functions",
                      image_.is_in_kernel() ? scan_kernel_function_names : scan_function_names);
  }
  const NameIndex& variables() { return name_index(variables_, "variables", scan_variable_names); }
  const NameIndex& files() { return name_index(files_, "files", scan_file_names); }
  /// Why an index lacks some units, if one does.
  const std::optional<Error>& problem() const { return problem_; }

  std::optional<std::uint64_t> unit_offset_at(LinkAddress address);
  /// Gives 0 if .debug_aranges lists no range for the address.
  LinkAddress end_of_range(LinkAddress address) { return listed_addresses().end_of_range(address); }
  /// Gives the units that define a type of this name, by the line of its definition. It reads all of them, on all
  /// cores.
  const std::map<std::uint64_t, std::vector<std::uint64_t>>& definitions_of(const TypeName& name);

  /// Kept for the next call.
  Result<Unit::Shared> unit(std::uint64_t offset);
  /// The unit is not kept for a later call.
  Result<Unit::Shared> read_unit(std::uint64_t offset);
  /// Reads them on all cores. Those that cannot be read are left out, and set `problem`.
  std::vector<Unit::Shared> units(const std::vector<std::uint64_t>& offsets);

  /// Writes every index, the decoded units among them.
  Result<void> build_whole_index();
  /// Writes the decoded units, and hands each to `use`, from any thread, as it goes.
  Result<void> store_units(const std::function<void(Unit::Shared)>& use = {});
  bool has_stored_units();
  std::size_t unit_count() const { return file_->unit_offsets().size(); }

 private:
  /// The first array of the file of decoded units.
  struct UnitDirectory {
    FlatArray<std::uint64_t> offsets;

    template <class Visit>
    void each_array(Visit&& visit) {
      visit(offsets);
    }
  };

  struct StoredUnits {
    CacheFile file;
    UnitDirectory directory;

    std::optional<Unit> unit(std::uint64_t offset) const;
  };

  const NameIndex& name_index(std::optional<NameIndex>& index, std::string_view kind, NameIndex::Scan scan);
  const AddressMap& listed_addresses();
  const AddressMap& other_addresses();
  std::optional<StoredUnits> open_stored_units(std::string_view kind) const;
  void keep_many(const std::vector<std::uint64_t>& offsets);
  Result<void> store(std::string_view kind, std::vector<std::uint64_t> offsets,
                     const std::function<void(Unit::Shared)>& use);
  std::string_view source_root();

  const Image& image_;
  const Options& options_;
  DwarfFile::Shared file_;
  std::optional<NameIndex> functions_, variables_, files_;
  std::optional<AddressMap> listed_addresses_, other_addresses_;
  std::map<std::pair<std::string, bool>, std::map<std::uint64_t, std::vector<std::uint64_t>>> definitions_;
  /// The first search marks the hash of every type's name, so that a later one for no type reads no unit.
  std::vector<std::atomic<bool>> seen_types_;
  std::optional<Error> problem_;

  std::once_flag stored_once_, source_root_once_;
  std::optional<StoredUnits> stored_;
  std::string source_root_;
  std::mutex kept_mutex_;
  std::map<std::uint64_t, Unit::Shared> kept_;
};

}  // namespace probeline
