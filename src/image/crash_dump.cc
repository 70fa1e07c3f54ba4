#include "image/crash_dump.h"

#include <fcntl.h>
#include <libkdumpfile/kdumpfile.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/text.h"

namespace probeline {
namespace {

/// The functions that we call are the same in both.
constexpr std::array libkdumpfile_names{"libkdumpfile.so.12", "libkdumpfile.so.10"};

}  // namespace

CrashDump::CrashDump(std::string path, Descriptor file, const char* library_name)
    : path_(std::move(path)),
      file_(std::move(file)),
      library_(library_name),
      context_(FIND_FUNCTION(library_, kdump_new)(), FIND_FUNCTION(library_, kdump_free)) {}

Result<std::unique_ptr<CrashDump>> CrashDump::open(const std::string& path) {
  Descriptor file = TRY(open_file(path, O_RDONLY));
  if (!SharedLibrary::can_load())
    return fail(ErrorKind::unsupported, "The static build cannot read the crash dump {}.", path);
  const auto* const name =
      std::ranges::find_if(libkdumpfile_names, [](const char* one) { return static_cast<bool>(SharedLibrary(one)); });
  if (name == libkdumpfile_names.end())
    return fail(ErrorKind::not_found, "Reading {} takes libkdumpfile, which is not installed.", path);
  std::array<char, 12> start{};
  const bool is_flattened = pread(file.get(), start.data(), start.size(), 0) > 0 &&
                            std::string_view(start.data(), start.size()) == "makedumpfile";
  // libkdumpfile 0.5.1 crashes on a file that ends inside its headers.
  constexpr off_t least_size = 1 << 16;
  if (lseek(file.get(), 0, SEEK_END) < least_size)
    return fail(ErrorKind::damaged, "{} is no crash dump, or is cut short.", path);
  const int descriptor = file.get();
  auto dump = std::make_unique<CrashDump>(path, std::move(file), *name);
  if (!dump->context_) return fail(ENOMEM, "libkdumpfile cannot start.");
  // Past the end of a file that is cut short, a mapping would raise a signal.
  const kdump_attr_t never{KDUMP_NUMBER, {.number = KDUMP_MMAP_NEVER}};
  FIND_FUNCTION(dump->library_, kdump_set_attr)(dump->context_.get(), KDUMP_ATTR_FILE_MMAP_POLICY, &never);
  if (FIND_FUNCTION(dump->library_, kdump_open_fdset)(dump->context_.get(), 1, &descriptor) != KDUMP_OK) {
    if (is_flattened)
      return fail(ErrorKind::unsupported, "{} is a flattened dump, which this libkdumpfile cannot read.", path,
                  advice("Mend it with: makedumpfile -R vmcore < {}", shell_word(path)));
    const char* reason = FIND_FUNCTION(dump->library_, kdump_get_err)(dump->context_.get());
    return fail(ErrorKind::damaged, "{} is no crash dump, or is damaged or cut short: {}.", path,
                std::string_view(reason != nullptr ? reason : "it cannot be read"));
  }
  if (dump->text("OSRELEASE").empty())
    return fail(
        ErrorKind::no_data, "{} is no kernel's crash dump, or has no VMCOREINFO, which says where its kernel is.", path,
        advice("With QEMU, add -device vmcoreinfo, run `modprobe qemu_fw_cfg` in the guest, and dump it again."));
  const auto tables = PageTables::described_by([&](std::string_view key) { return dump->number(key); });
  if (!tables) return fail(ErrorKind::unsupported, "{} is not of x86-64 or arm64, or of a kernel before 5.10.", path);
  dump->tables_ = *tables;
  return dump;
}

std::string CrashDump::text(std::string_view key) const {
  kdump_attr_t value{};
  const std::string name = fmt::format("linux.vmcoreinfo.lines.{}", key);
  const bool is_there = FIND_FUNCTION(library_, kdump_get_attr)(context_.get(), name.c_str(), &value) == KDUMP_OK &&
                        value.type == KDUMP_STRING;
  return is_there ? value.val.string : "";
}

// Addresses are in hex without a prefix, and other numbers as in C.
std::optional<std::uint64_t> CrashDump::number(std::string_view key) const {
  const std::string value = text(key);
  if (key.starts_with("SYMBOL(") || key == "KERNELOFFSET") return parse_hex(value);
  return value.starts_with('-') ? std::optional<std::uint64_t>(parse_signed(value)) : parse_number(value);
}

KernelIdentity CrashDump::identity() {
  // `struct new_utsname` has the version in the fourth of its arrays. Before Linux 5.11, a counter came before it.
  constexpr std::size_t array_size = 65;
  std::array<std::uint8_t, array_size> version{};
  read(number("SYMBOL(init_uts_ns)").value_or(0) + number("OFFSET(uts_namespace.name)").value_or(4) + 3 * array_size,
       version);
  KernelIdentity kernel =
      KernelIdentity::of(text("OSRELEASE"), before_any(as_text(version), {"\0", 1}), arch().link_register.has_value());
  if (const std::string build_id = text("BUILD-ID");
      std::ranges::all_of(build_id, is_hex_digit) && build_id.find_first_not_of('0') != std::string::npos)
    kernel.build_id = build_id;
  return kernel;
}

bool CrashDump::read_physical(std::uint64_t address, std::span<std::uint8_t> bytes) {
  std::size_t size = bytes.size();
  const bool is_there =
      FIND_FUNCTION(library_, kdump_read)(context_.get(), KDUMP_MACHPHYSADDR, address, bytes.data(), &size) == KDUMP_OK;
  missed_reads_ += is_there ? 0 : 1;
  return is_there;
}

bool CrashDump::read(std::uint64_t address, std::span<std::uint8_t> bytes) {
  const auto word_at = [this](std::uint64_t physical) {
    std::uint64_t word = 0;
    return read_physical(physical, {reinterpret_cast<std::uint8_t*>(&word), sizeof word}) ? std::optional(word)
                                                                                          : std::nullopt;
  };
  const std::uint64_t in_page = low_mask(tables_.page_bits);
  while (!bytes.empty()) {
    const std::uint64_t page = address & ~in_page;
    if (!physical_pages_.contains(page)) {
      const auto physical = tables_.to_physical(page, word_at);
      if (!physical) return false;
      physical_pages_[page] = *physical;
    }
    const std::size_t size = std::min<std::uint64_t>(bytes.size(), in_page + 1 - (address & in_page));
    if (!read_physical(physical_pages_[page] + (address & in_page), bytes.first(size))) return false;
    bytes = bytes.subspan(size);
    address += size;
  }
  return true;
}

}  // namespace probeline
