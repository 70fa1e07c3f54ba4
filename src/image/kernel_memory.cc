#include "image/kernel_memory.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "image/boot_image.h"
#include "image/host.h"

namespace probeline {
namespace {

constexpr const char* core_path = "/proc/kcore";

/// The address that starts each line of a list in debugfs, but for the lines with one of `marks`.
Result<std::vector<std::uint64_t>> listed_addresses(std::string_view list,
                                                    std::initializer_list<std::string_view> marks = {}) {
  const std::string text = TRY(read_file(fmt::format("/sys/kernel/debug/kprobes/{}", list)));
  std::vector<std::uint64_t> addresses;
  for (const std::string_view line : split_lines(text)) {
    if (std::ranges::none_of(marks, [&](std::string_view mark) { return contains(line, mark); }))
      addresses.push_back(parse_hex(before_any(line, " -")).value_or(0));
  }
  return addresses;
}

Result<std::vector<std::uint64_t>> probed_addresses() {
  return listed_addresses("list", {"[FTRACE]", "[DISABLED]", "[GONE]"});
}

class CoreReader {
 public:
  static Result<CoreReader> open() {
    auto file = open_file(core_path, O_RDONLY);
    if (!file && is_locked_down())
      return fail(ErrorKind::forbidden, "Lockdown closes {}, as it does probes and tracefs.", core_path);
    CoreReader reader;
    reader.file_ = TRY(std::move(file));
    Elf64_Ehdr header{};
    TRY(reader.read(&header, sizeof header, 0));
    reader.segments_.resize(header.e_phnum);
    TRY(reader.read(reader.segments_.data(), header.e_phnum * sizeof(Elf64_Phdr), header.e_phoff));
    return reader;
  }

  Result<void> copy(const Section& section, std::uint8_t* into) const {
    for (const Elf64_Phdr& segment : segments_) {
      if (const std::uint64_t offset = section.address.value - segment.p_vaddr;
          segment.p_type == PT_LOAD && offset < segment.p_filesz)
        return read(into, section.size, segment.p_offset + offset);
    }
    return fail(ErrorKind::no_data, "{} lacks the kernel's {}.", core_path, section.name);
  }

 private:
  Result<void> read(void* into, std::size_t size, std::uint64_t offset) const {
    const ssize_t count = pread(file_.get(), into, size, static_cast<off_t>(offset));
    if (count < 0) return fail_errno("read", core_path);
    if (static_cast<std::size_t>(count) != size)
      return fail(ErrorKind::no_data, "{} is empty or cut short, as in a container.", core_path);
    return {};
  }

  Descriptor file_;
  std::vector<Elf64_Phdr> segments_;
};

std::vector<std::uint64_t> ftrace_sites(const Kallsyms& kallsyms, const Section& text, Bytes bytes) {
  std::vector<std::uint64_t> sites;
  for (const Kallsyms::Entry& entry : kallsyms.entries()) {
    const LinkAddress address{entry.address.value};
    const Bytes code = text.holds(address) ? bytes.subspan(text.offset + (address - text.address)) : Bytes{};
    if (host_arch().starts_with_hook(code)) sites.push_back(address.value + host_arch().entry_padding(code) % 8);
  }
  return sites;
}

Section hole_for_function_at(const Kallsyms& kallsyms, RuntimeAddress address) {
  const auto next = std::ranges::upper_bound(kallsyms.entries(), address, {}, &Kallsyms::Entry::address);
  const auto function = kallsyms.nearest(address);
  if (!function || next == kallsyms.entries().end()) return {};
  return {".probed",
          SHT_NOBITS,
          SHF_ALLOC | SHF_EXECINSTR,
          {function->address.value},
          0,
          next->address - function->address};
}

}  // namespace

bool is_kernel_code_unprobed() { return probed_addresses() == std::vector<std::uint64_t>(); }

MemoryReader open_kernel_memory() {
  return [core = std::make_shared<Result<CoreReader>>(CoreReader::open())](RuntimeAddress address, std::size_t size) {
    std::vector<std::uint8_t> bytes(size);
    if (!*core || !(*core)->copy({.address = {address.value}, .size = size}, bytes.data())) bytes.clear();
    return bytes;
  };
}

Result<ElfFile::Shared> copy_running_kernel(const Kallsyms& kallsyms, const std::string& build_id) {
  const CoreReader core = TRY(CoreReader::open());
  std::vector<Section> sections = sections_by_symbols(kallsyms);
  if (sections.empty() || sections.front().name != ".text")
    return fail(ErrorKind::needs_root,
                "kallsyms hides its addresses (see kernel.kptr_restrict), so the code in {} cannot be found.",
                core_path);
  std::size_t size = 0;
  for (Section& section : sections) {
    if (section.name == ".init.text" || section.name == ".exit.text") section.type = SHT_NOBITS;  // They are freed.
    section.offset = std::exchange(size, size + (section.type == SHT_NOBITS ? 0 : section.size));
  }
  std::vector<std::uint8_t> bytes;
  bytes.reserve(size + 8 * kallsyms.entries().size());
  bytes.resize(size);
  for (const Section& section : sections) {
    if (section.type != SHT_NOBITS) TRY(core.copy(section, &bytes[section.offset]));
  }

  // These two tables are freed after boot too, so they are made again.
  const auto add_table = [&](const char* name, const std::vector<std::uint64_t>& addresses) {
    sections.push_back({.name = name, .type = SHT_PROGBITS, .offset = bytes.size(), .size = 8 * addresses.size()});
    const auto* first = reinterpret_cast<const std::uint8_t*>(addresses.data());
    bytes.insert(bytes.end(), first, first + 8 * addresses.size());
  };
  add_table("__mcount_loc", ftrace_sites(kallsyms, sections.front(), bytes));
  add_table("_kprobe_blacklist", listed_addresses("blacklist").value_or(std::vector<std::uint64_t>()));
  for (const std::uint64_t address : probed_addresses().value_or(std::vector<std::uint64_t>()))
    sections.insert(sections.begin(), hole_for_function_at(kallsyms, {address}));
  return ElfFile::from_sections(core_path, host_arch(), build_id, Buffer(std::move(bytes)), std::move(sections));
}

}  // namespace probeline
