// The kernel lists the places that it patches or protects in tables of fixed-size entries. In a module each is a
// section; vmlinux merges most into larger sections and marks them with `__start_` and `__stop_` symbols.
#include <elf.h>

#include "arch/x86_64_kprobes.h"
#include "base/cursor.h"
#include "code/refusals.h"
#include "image/boot_image.h"

namespace probeline {
namespace {

struct Table {
  LinkAddress address;
  Buffer bytes;
  std::string_view name;
};

class TableReader {
 public:
  explicit TableReader(const Image& image) : image_(image), symbols_(image.symbols()), file_(*image.binary) {}

  std::optional<Range> between(std::string_view start, std::string_view stop) const {
    const auto low = symbols_.address_of(start);
    const auto high = symbols_.address_of(stop);
    if (!low || !high || *high < *low) return std::nullopt;
    return Range{*low, *high};
  }

  Table find(std::string_view section_name, std::string_view start, std::string_view stop) const {
    if (const Section* section = file_.find_section(section_name)) {
      return {section->address, file_.contents(section_name).value_or(Buffer()), section_name};
    }
    const auto range = between(start, stop);
    const Bytes bytes = range ? file_.bytes_at(range->low) : Bytes{};
    if (!range || range->high - range->low > bytes.size()) return {};
    return {range->low, Buffer(bytes.first(range->high - range->low), nullptr), section_name};
  }

  /// Entries that start with the distance to their instruction. The entry's size depends on the kernel's version and
  /// configuration, so it is the first of `sizes` that makes nearly every entry point at code. A wrong size makes half
  /// at best. Not all, since a kernel without section headers has code that no symbol marks, such as its exit text.
  std::vector<LinkAddress> relative(const Table& table, std::initializer_list<std::size_t> sizes) {
    for (const std::size_t size : sizes) {
      std::vector<LinkAddress> sites;
      const std::size_t most_strays = table.bytes.size() / size / 10;
      std::size_t strays = 0;
      for (std::size_t offset = 0; offset + size <= table.bytes.size(); offset += size) {
        const std::int64_t distance = Cursor(table.bytes.all(), offset).read<std::int32_t>();
        const LinkAddress site = table.address + offset + static_cast<std::uint64_t>(distance);
        if (!is_code(site) && ++strays > most_strays) break;
        sites.push_back(site);
      }
      if (sites.size() * size == table.bytes.size()) return sites;
    }
    unread_.append(" ").append(table.name);
    return {};
  }

  /// The flags end an entry, but for one without a line. A kernel in which none seems to warn has another layout.
  std::vector<LinkAddress> warnings_among(const Table& table, const std::vector<LinkAddress>& sites) const {
    constexpr std::uint16_t only_warns = 1;
    const std::size_t size = sites.empty() ? 0 : table.bytes.size() / sites.size();
    if (size != 8 && size != 12 && size != 16) return sites;
    std::vector<LinkAddress> warnings;
    for (std::size_t index = 0; index < sites.size(); ++index) {
      if ((Cursor(table.bytes.all(), index * size + (size == 8 ? 4 : size - 2)).read<std::uint16_t>() & only_warns) !=
          0)
        warnings.push_back(sites[index]);
    }
    return warnings.empty() && image_.kind == Image::Kind::kernel ? sites : warnings;
  }

  std::vector<LinkAddress> absolute(const Table& table) const {
    std::vector<LinkAddress> sites;
    for (Cursor cursor(table.bytes.all()); !cursor.at_end();) sites.push_back({cursor.u64()});
    // arm64's vmlinux leaves pointers at zero until it relocates itself at boot.
    const Section* relocations = file_.find_section(".rela.dyn");
    for (Cursor cursor(relocations == nullptr ? Bytes{} : file_.raw(*relocations).all()); !cursor.at_end();) {
      const auto entry = cursor.read<Elf64_Rela>();
      const std::uint64_t index = (entry.r_offset - table.address.value) / 8;
      if (index < sites.size() && ELF64_R_TYPE(entry.r_info) == image_.arch->load_time_relocation) {
        sites[index] = {static_cast<std::uint64_t>(entry.r_addend)};
      }
    }
    std::erase_if(sites, [this](LinkAddress site) { return !is_code(site); });
    return sites;
  }

  std::vector<Range> blacklist() const {
    std::vector<Range> ranges;
    for (const LinkAddress entry :
         absolute(find("_kprobe_blacklist", "__start_kprobe_blacklist", "__stop_kprobe_blacklist"))) {
      const auto symbol = symbols_.nearest(entry);
      if (!symbol.empty()) ranges.push_back({entry, entry + symbol.front().kallsyms_size});
    }
    for (const std::string_view area : {"kprobes", "noinstr", "entry", "irqentry"}) {
      const auto range = between(fmt::format("__{}_text_start", area), fmt::format("__{}_text_end", area));
      if (range && (area != "irqentry" || image_.arch->kernel.blacklists_irq_entry)) ranges.push_back(*range);
    }
    for (const Section& section : file_.sections()) {
      if (section.name == ".kprobes.text" || section.name == ".noinstr.text") {
        ranges.push_back({section.address, section.address + section.size});
      }
    }
    return ranges;
  }

  std::vector<LinkAddress> ftrace_sites() const {
    std::vector<LinkAddress> sites = absolute(find("__mcount_loc", "__start_mcount_loc", "__stop_mcount_loc"));
    if (sites.empty()) sites = absolute(find("__patchable_function_entries", "", ""));
    if (!image_.arch->kernel.hooks_with_two_nops) return sites;
    // The entry is the first of two NOPs in the function, or of two more before it. The call replaces the last one.
    for (LinkAddress& site : sites) {
      const auto ahead = symbols_.nearest(site + 8);
      const bool is_before_function =
          !ahead.empty() && ahead.front().address == site + 8 && ahead.front().kind == Symbol::Kind::function;
      const std::size_t padding = is_before_function ? image_.arch->entry_padding(file_.bytes_at(site + 8)) : 0;
      site = site + 4 + (padding >= 8 ? padding : 0);
    }
    return sites;
  }

  /// The same for entries that go on with the distance to a second place.
  std::vector<Range> relative_pairs(const Table& table, std::initializer_list<std::size_t> sizes) {
    const std::vector<LinkAddress> sites = relative(table, sizes);
    std::vector<Range> pairs;
    for (const LinkAddress site : sites) {
      const std::size_t offset = table.bytes.size() / sites.size() * pairs.size() + 4;
      pairs.push_back({site, table.address + offset +
                                 static_cast<std::uint64_t>(Cursor(table.bytes.all(), offset).read<std::int32_t>())});
    }
    return pairs;
  }

  /// An entry has the original and its replacement, and ends with the length of each.
  void read_alternatives(std::vector<Range>& patched, std::vector<Range>& detours) {
    const Table table = find(".altinstructions", "__alt_instructions", "__alt_instructions_end");
    const Table replacements = find(".altinstr_replacement", "", "");
    const std::vector<Range> pairs = relative_pairs(table, {12, 14, 13});
    for (std::size_t end = 0; const auto& [site, replacement] : pairs) {
      end += table.bytes.size() / pairs.size();
      patched.push_back({site, site + table.bytes[end - 2]});
      const Bytes moved = replacements.bytes.slice(replacement - replacements.address, table.bytes[end - 1]);
      const auto jump_in = [&](Bytes code, LinkAddress address) {
        // Decoding thousands of them would slow every first run, and only jumps matter.
        const auto first = image_.arch->may_be_jump(code) ? image_.arch->decode(code, address) : std::nullopt;
        return first && first->flow == DecodedInstruction::Flow::jump ? first : std::nullopt;
      };
      const auto jump = table.bytes[end - 1] == 0
                            ? std::nullopt
                            : jump_in(moved.empty() ? file_.bytes_at(replacement) : moved, replacement);
      if (jump && jump->target) detours.push_back({site, *jump->target});
      if (const auto original = jump_in(file_.bytes_at(site), site)) detours.push_back({site, site + original->size});
    }
  }

  /// CONFIG_KPROBE_EVENTS_ON_NOTRACE removes the check, and its message with it.
  bool checks_notrace() const {
    const Section* strings = file_.find_section(".rodata");
    const Bytes bytes = strings == nullptr ? Bytes{} : file_.raw(*strings).all();
    constexpr std::string_view message = "Could not probe notrace function";
    return !bytes.empty() && memmem(bytes.data(), bytes.size(), message.data(), message.size()) != nullptr;
  }

  /// x86-64 lists the trap of each check: `mov $-TYPE, %r10d; add -OFFSET(%r11), %r10d; je 1f; ud2; 1:`.
  std::vector<Range> cfi_checks() {
    constexpr std::uint64_t size_before_trap = 12;
    constexpr std::uint64_t size_of_trap = 2;
    const Table table = find(file_.find_section(".kcfi_traps") != nullptr ? ".kcfi_traps" : "__kcfi_traps",
                             "__start___kcfi_traps", "__stop___kcfi_traps");
    std::vector<Range> checks;
    for (const LinkAddress trap : relative(table, {4})) {
      // In the kernel's memory, FineIBT may have put its own instructions there, and those are final.
      const auto instruction = image_.is_in_memory ? image_.arch->decode(file_.bytes_at(trap), trap) : std::nullopt;
      if (image_.is_in_memory && (!instruction || instruction->flow != DecodedInstruction::Flow::trap)) continue;
      checks.push_back({trap - size_before_trap, trap + size_of_trap});
    }
    return checks;
  }

  bool misjudges_signed_branches() const {
    const auto routines = symbols_.family("kprobe_emulate_jcc");
    if (routines.empty()) return false;
    const auto is_right =
        x86_64_emulates_jle([this](LinkAddress address) { return file_.bytes_at(address); }, routines.front()->address);
    if (is_right) return !*is_right;
    // Where the code gives no answer, only a release that came after the fix is trusted.
    constexpr std::int64_t first_fixed_release = 6;
    return parse_signed(before_any(banner_of(file_), ".")).value_or(0) < first_fixed_release;
  }

  const std::string& unread() const { return unread_; }

 private:
  bool is_code(LinkAddress address) const {
    const Section* section = file_.section_at(address);
    if (section == nullptr) section = file_.section_at(address - 1);  // An empty alternative may end its section.
    return section != nullptr && section->is_code();
  }

  const Image& image_;
  const Symbols& symbols_;
  const ElfFile& file_;
  std::string unread_;
};

FlatArray<LinkAddress> sorted(std::vector<LinkAddress> sites) {
  sort_unique(sites);
  return FlatArray(std::move(sites));
}

FlatArray<Range> merged(std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::low);
  std::vector<Range> disjoint;
  for (const Range& range : ranges) {
    if (disjoint.empty() || disjoint.back().high < range.low) disjoint.push_back(range);
    disjoint.back().high = std::max(disjoint.back().high, range.high);
  }
  return FlatArray(std::move(disjoint));
}

}  // namespace

KernelTables KernelTables::read(const Image& image) {
  TableReader reader(image);
  KernelTables tables;
  // A module's init code can be probed by an event that is there before the module is loaded.
  if (const auto text = reader.between("_stext", "_etext")) tables.text = merged({*text});
  tables.blacklist = merged(reader.blacklist());
  std::vector<Range> patched;
  std::vector<Range> detours;
  reader.read_alternatives(patched, detours);
  const std::vector<Range> cfi_checks = reader.cfi_checks();
  tables.cfi_checks = merged(cfi_checks);
  patched.insert(patched.end(), cfi_checks.begin(), cfi_checks.end());
  tables.patched = merged(patched);
  const auto sites_with_detours = [&](const std::vector<Range>& pairs) {
    std::vector<LinkAddress> sites;
    std::ranges::transform(pairs, std::back_inserter(sites), &Range::low);
    detours.insert(detours.end(), pairs.begin(), pairs.end());
    return sorted(sites);
  };
  tables.ftrace_sites = sorted(reader.ftrace_sites());
  tables.jump_labels = sites_with_detours(
      reader.relative_pairs(reader.find("__jump_table", "__start___jump_table", "__stop___jump_table"), {16}));
  tables.static_calls = sorted(
      reader.relative(reader.find(".static_call_sites", "__start_static_call_sites", "__stop_static_call_sites"), {8}));
  const Table bugs = reader.find("__bug_table", "__start___bug_table", "__stop___bug_table");
  const std::vector<LinkAddress> bug_sites = reader.relative(bugs, {12, 8, 16, 20});
  tables.bug_sites = sorted(bug_sites);
  tables.warning_sites = sorted(reader.warnings_among(bugs, bug_sites));
  tables.fault_fixups = sites_with_detours(
      reader.relative_pairs(reader.find("__ex_table", "__start___ex_table", "__stop___ex_table"), {12, 8}));
  std::ranges::sort(detours, {}, &Range::low);
  tables.detours = FlatArray(std::move(detours));
  if (!tables.ftrace_sites.empty() && reader.checks_notrace())
    tables.checks_notrace = FlatArray(std::vector<std::uint8_t>{1});
  if (reader.misjudges_signed_branches()) tables.misjudges_signed_branches = FlatArray(std::vector<std::uint8_t>{1});
  tables.unread = FlatArray(std::vector(reader.unread().begin(), reader.unread().end()));
  return tables;
}

}  // namespace probeline
