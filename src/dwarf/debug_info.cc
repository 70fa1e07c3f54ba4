#include "dwarf/debug_info.h"

#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"
#include "dwarf/line_table.h"

namespace probeline {
namespace {

std::size_t first_array_of(std::size_t unit_number) {
  static const std::size_t arrays = array_count<Unit>();
  return 1 + unit_number * arrays;
}

/// A kernel built in another folder has absolute paths. Its tree is wherever `include/linux` is.
std::string find_source_root(const DwarfFile& file) {
  constexpr int units_to_try = 16;  // The first few are assembly, with no headers in their tables.
  constexpr std::string_view landmark = "/include/linux";
  std::uint64_t offset = 0;
  for (int tried = 0; tried < units_to_try; ++tried) {
    const auto unit = UnitReader::open(file, offset, UnitReader::Extent::root_only);
    const auto table = unit ? LineTable::open(*unit) : fail(unit.error());
    if (!table) break;
    for (const LineTable::File& entry : table->files()) {
      if (entry.name.empty() || (!entry.name.ends_with("types.h") && !entry.name.ends_with("list.h"))) continue;
      const std::string directory = "/" + directory_of(table->path_of(entry));
      if (!directory.ends_with(landmark)) continue;
      return directory.substr(1, std::max<std::size_t>(directory.size() - landmark.size(), 1) - 1);
    }
    offset = unit->end();
  }
  return "";
}

}  // namespace

Result<std::unique_ptr<DebugInfo>> DebugInfo::open(const Image& image, const Options& options) {
  if (!image.debug) return fail(image.no_debug);
  const ElfFile::Shared alternate = TRY(find_alternate_file(*image.debug, image.roots, options));
  const DwarfFile::Shared shared_part = alternate ? TRY(DwarfFile::load(alternate)) : nullptr;
  return std::make_unique<DebugInfo>(image, options, TRY(DwarfFile::load(image.debug, shared_part)));
}

DebugInfo::DebugInfo(const Image& image, const Options& options, DwarfFile::Shared file)
    : image_(image), options_(options), file_(std::move(file)) {}

const NameIndex& DebugInfo::name_index(std::optional<NameIndex>& index, std::string_view kind, NameIndex::Scan scan) {
  if (!index) index = image_.cache.load<NameIndex>(kind);
  if (!index) {
    index = NameIndex::build(*file_, scan, options_, problem_);
    if (!problem_) image_.cache.save(kind, *index);  // A missing .dwo file may be there next time.
  }
  return *index;
}

const AddressMap& DebugInfo::listed_addresses() {
  if (!listed_addresses_) listed_addresses_ = image_.cache.load<AddressMap>("aranges");
  if (!listed_addresses_) image_.cache.save("aranges", listed_addresses_.emplace(AddressMap::from_aranges(*file_)));
  return *listed_addresses_;
}

const AddressMap& DebugInfo::other_addresses() {
  if (!other_addresses_) other_addresses_ = image_.cache.load<AddressMap>("ranges");
  if (!other_addresses_) {
    image_.cache.save("ranges", other_addresses_.emplace(AddressMap::from_other_units(*file_, listed_addresses())));
  }
  return *other_addresses_;
}

std::optional<std::uint64_t> DebugInfo::unit_offset_at(LinkAddress address) {
  const auto offset = listed_addresses().unit_at(address);
  return offset ? offset : other_addresses().unit_at(address);
}

std::string_view DebugInfo::source_root() {
  std::call_once(source_root_once_, [this] {
    if (image_.is_in_kernel()) source_root_ = find_source_root(*file_);
  });
  return source_root_;
}

std::optional<DebugInfo::StoredUnits> DebugInfo::open_stored_units(std::string_view kind) const {
  const auto file = image_.cache.open(kind);
  UnitDirectory directory;
  return file && file->load(directory) ? std::optional(StoredUnits{*file, std::move(directory)}) : std::nullopt;
}

bool DebugInfo::has_stored_units() {
  std::call_once(stored_once_, [this] { stored_ = open_stored_units("units"); });
  return stored_.has_value();
}

std::optional<Unit> DebugInfo::StoredUnits::unit(std::uint64_t offset) const {
  const std::uint64_t* found = std::ranges::lower_bound(directory.offsets, offset);
  if (found == directory.offsets.end() || *found != offset) return std::nullopt;
  Unit unit{.offset = offset};
  const auto number = static_cast<std::size_t>(found - directory.offsets.begin());
  if (!file.load(unit, first_array_of(number)) || !unit.is_well_formed()) return std::nullopt;
  return unit;
}

Result<Unit::Shared> DebugInfo::read_unit(std::uint64_t offset) {
  if (auto unit = has_stored_units() ? stored_->unit(offset) : std::nullopt)
    return std::make_shared<const Unit>(std::move(*unit));
  return std::make_shared<const Unit>(TRY(scan_unit(*file_, offset, source_root())));
}

// Writing these takes little more than reading them did, where writing all units would take seconds.
void DebugInfo::keep_many(const std::vector<std::uint64_t>& offsets) {
  const Bytes bytes(reinterpret_cast<const std::uint8_t*>(offsets.data()), offsets.size() * sizeof offsets.front());
  const std::string kind = fmt::format("units-{:016x}", hash_bytes(bytes, 0));
  const auto keep = [this](Unit::Shared unit) {
    const std::scoped_lock lock(kept_mutex_);
    kept_.try_emplace(unit->offset, unit);
  };
  const auto stored = open_stored_units(kind);
  if (!stored) return static_cast<void>(store(kind, offsets, keep));
  parallel_for(offsets.size(), [&](std::size_t index) {
    if (auto unit = stored->unit(offsets[index])) keep(std::make_shared<const Unit>(std::move(*unit)));
  });
}

Result<Unit::Shared> DebugInfo::unit(std::uint64_t offset) {
  {
    const std::scoped_lock lock(kept_mutex_);
    if (const auto kept = kept_.find(offset); kept != kept_.end()) return kept->second;
  }
  Unit::Shared unit = TRY(read_unit(offset));
  const std::scoped_lock lock(kept_mutex_);
  return kept_.try_emplace(offset, std::move(unit)).first->second;
}

std::vector<Unit::Shared> DebugInfo::units(const std::vector<std::uint64_t>& offsets) {
  constexpr std::size_t many_units = 16;
  std::vector<std::uint64_t> missing;
  std::ranges::copy_if(offsets, std::back_inserter(missing),
                       [this](std::uint64_t offset) { return !kept_.contains(offset); });
  sort_unique(missing);
  if (missing.size() >= many_units && image_.cache.enabled() && !has_stored_units()) keep_many(missing);
  std::vector<Result<Unit::Shared>> results(offsets.size());
  std::vector<std::size_t> unread;
  for (std::size_t index = 0; index < offsets.size(); ++index) {
    const auto kept = kept_.find(offsets[index]);
    if (kept == kept_.end()) unread.push_back(index);
    if (kept != kept_.end()) results[index] = kept->second;
  }
  parallel_for(unread.size(), [&](std::size_t index) { results[unread[index]] = unit(offsets[unread[index]]); });
  std::vector<Unit::Shared> read;
  for (Result<Unit::Shared>& result : results) {
    if (result) read.push_back(std::move(*result));
    if (!result && !problem_) problem_ = result.error();
  }
  return read;
}

Result<void> DebugInfo::store(std::string_view kind, std::vector<std::uint64_t> offsets,
                              const std::function<void(Unit::Shared)>& use) {
  UnitDirectory directory{FlatArray(std::move(offsets))};
  const std::size_t count = directory.offsets.size();
  CacheWriter writer = image_.cache.create(kind, first_array_of(count));
  writer.store(directory);
  parallel_for(
      count,
      [&](std::size_t number) {
        // The slots of a unit that cannot be read stay empty, so it is tried again whenever it is needed.
        auto unit = scan_unit(*file_, directory.offsets[number], source_root());
        if (!unit) return;
        writer.store(*unit, first_array_of(number));
        if (use) use(std::make_shared<const Unit>(std::move(*unit)));
      },
      [&](std::size_t done) { progress(options_, "Indexing addresses", done, count); });
  return writer.commit();
}

Result<void> DebugInfo::store_units(const std::function<void(Unit::Shared)>& use) {
  TRY(store("units", file_->unit_offsets(), use));
  stored_ = open_stored_units("units");
  return {};
}

Result<void> DebugInfo::build_whole_index() {
  functions();
  variables();
  files();
  other_addresses();
  listed_addresses();
  TRY(store_units());
  if (problem_) return fail(*problem_);
  return {};
}

const std::map<std::uint64_t, std::vector<std::uint64_t>>& DebugInfo::definitions_of(const TypeName& name) {
  const auto [known, is_new] = definitions_.try_emplace({std::string(name.name), name.is_tag});
  const auto is_seen = [&](std::string_view type) -> auto& {
    return seen_types_[hash_name(type) % seen_types_.size()];
  };
  if (!is_new || (!seen_types_.empty() && !is_seen(name.name))) return known->second;
  if (seen_types_.empty()) seen_types_ = std::vector<std::atomic<bool>>(1 << 22);
  const NameSink mark = [&](std::string_view type) {
    if (auto& seen = is_seen(type); !seen) seen = true;
  };
  const std::vector<std::uint64_t>& offsets = file_->unit_offsets();
  std::vector<std::optional<std::uint64_t>> lines(offsets.size());
  parallel_for(lines.size(), [&](std::size_t index) {
    // The kernel's Rust has stand-ins for the structures of its C.
    lines[index] = scan_for_type(*file_, offsets[index], name, image_.is_in_kernel(), mark).value_or(std::nullopt);
  });
  for (std::size_t index = 0; index < lines.size(); ++index) {
    if (lines[index]) known->second[*lines[index]].push_back(offsets[index]);
  }
  return known->second;
}

}  // namespace probeline
