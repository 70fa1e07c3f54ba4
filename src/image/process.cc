#include "image/process.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "image/notes.h"
#include "probeline/stack.h"

namespace probeline {
namespace {

// Both far above what linkers write; the numbers that they bound come from another process.
constexpr std::uint64_t largest_note_segment = 1 << 20;
constexpr std::uint64_t largest_copied_image = 64 << 20;

/// A line of /proc/PID/maps.
struct Region {
  RuntimeAddress start;
  RuntimeAddress end;
  bool is_executable = false;
  std::uint64_t offset = 0;
  dev_t device = 0;
  std::uint64_t inode = 0;
  std::string path;

  bool has_same_file(const Region& other) const {
    return device == other.device && inode == other.inode && path == other.path;
  }
};

std::vector<Region> parse_regions(std::string_view maps) {
  std::vector<Region> regions;
  for (const std::string_view line : split_lines(maps)) {
    const auto words = split(line, " ");
    if (words.size() < 6) continue;
    const auto range = split(words[0], "-");
    const auto device = split(words[3], ":");
    if (range.size() != 2 || device.size() != 2) continue;
    const auto hex = [](std::string_view text) { return parse_hex(text).value_or(0); };
    std::string_view path(words[5].begin(), line.end());
    if (constexpr std::string_view mark = " (deleted)"; path.ends_with(mark)) path.remove_suffix(mark.size());
    regions.push_back({{hex(range[0])},
                       {hex(range[1])},
                       contains(words[1], "x"),
                       hex(words[2]),
                       makedev(static_cast<unsigned>(hex(device[0])), static_cast<unsigned>(hex(device[1]))),
                       parse_decimal(words[4]).value_or(0),
                       std::string(path)});
  }
  return regions;
}

Result<Descriptor> open_memory(int pid) {
  auto memory = open_file(fmt::format("/proc/{}/mem", pid), O_RDONLY);
  if (memory) return memory;
  if (memory.error().code == ENOENT) return fail(ErrorKind::no_such_process, "There is no process {}.", pid);
  return fail(memory.error(), "Cannot read the memory of process {}: {}.", pid, describe_errno(memory.error().code));
}

/// Empty unless all of it can be read.
std::vector<std::uint8_t> read_memory(const Descriptor& memory, RuntimeAddress address, std::uint64_t size) {
  std::vector<std::uint8_t> bytes(size);
  if (pread(memory.get(), bytes.data(), size, static_cast<off_t>(address.value)) != std::ssize(bytes)) bytes.clear();
  return bytes;
}

template <class Header, class ProgramHeader>
std::vector<Segment> read_segments_as(const Descriptor& memory, const Region& first, Bytes start) {
  const auto header = Cursor(start).read<Header>();
  const std::uint64_t size = std::uint64_t{header.e_phnum} * sizeof(ProgramHeader);
  const std::uint64_t mapped = first.end - first.start;
  if (header.e_phentsize != sizeof(ProgramHeader) || header.e_phoff > mapped || size > mapped - header.e_phoff)
    return {};
  const auto table = read_memory(memory, first.start + header.e_phoff, size);
  std::vector<Segment> segments;
  for (Cursor cursor(table); !cursor.at_end();) {
    const auto read = cursor.read<ProgramHeader>();
    segments.push_back({read.p_type, read.p_flags, {read.p_offset}, {read.p_vaddr}, read.p_filesz, read.p_align});
  }
  return segments;
}

std::vector<Segment> read_segments(const Descriptor& memory, const Region& first) {
  const auto start = read_memory(memory, first.start, sizeof(Elf64_Ehdr));
  if (!as_text(start).starts_with(ELFMAG)) return {};
  return start[EI_CLASS] == ELFCLASS32 ? read_segments_as<Elf32_Ehdr, Elf32_Phdr>(memory, first, start)
                                       : read_segments_as<Elf64_Ehdr, Elf64_Phdr>(memory, first, start);
}

/// `read(segment)` gives a note segment's bytes. It is asked only for those that a loaded segment holds.
template <class Read>
std::string build_id_in_memory(const std::vector<Segment>& segments, Read read) {
  for (const Segment& notes : segments) {
    const auto holds_notes = [&](const Segment& load) {
      const std::uint64_t offset = notes.address - load.address;
      return load.type == PT_LOAD && (load.flags & PF_R) != 0 && offset <= load.file_size &&
             notes.file_size <= load.file_size - offset;
    };
    if (notes.type != PT_NOTE || notes.file_size > largest_note_segment || std::ranges::none_of(segments, holds_notes))
      continue;
    if (const auto id = build_id_in_notes(read(notes), notes.alignment); id && !id->empty()) return *id;
  }
  return "";
}

std::string provable_path(int pid, const Region& region) {
  if (region.inode == 0) return "";
  // This link is the mapped file by definition, but following it takes CAP_SYS_ADMIN.
  const std::string link = fmt::format("/proc/{}/map_files/{:x}-{:x}", pid, region.start.value, region.end.value);
  std::vector<std::string> paths{region.path, fmt::format("/proc/{}/root{}", pid, region.path),
                                 fmt::format("/proc/{}/exe", pid)};
  const bool follows_link = file_status(link).has_value();
  if (!follows_link) std::ranges::copy(list_directory(fmt::format("/proc/{}/fd", pid)), std::back_inserter(paths));
  for (const std::string& path : paths) {
    const auto status = file_status(path);
    const bool is_mapped =
        status && ((status->st_dev == region.device && status->st_ino == region.inode) || is_same_file(path, link));
    if (is_mapped && !contains_any(path, " \t#")) return path;  // tracefs has no way to quote those.
  }
  return follows_link ? link : "";
}

std::optional<Mapping> read_mapping(int pid, const Descriptor& memory, std::span<const Region> regions) {
  const Region& first = regions.front();
  Mapping mapping{.image = {.path = first.path, .start = first.start, .end = first.end},
                  .segments = read_segments(memory, first)};
  const auto load = std::ranges::find(mapping.segments, std::uint32_t{PT_LOAD}, &Segment::type);
  if (load == mapping.segments.end()) return std::nullopt;
  mapping.bias = first.start.value - (load->address.value - load->offset.value);

  // A file may also be mapped as plain data, or twice; only the regions that its segments account for belong to it.
  bool runs = false;
  for (const Region& region : regions) {
    const auto maps_region = [&](const Segment& segment) {
      return segment.type == PT_LOAD &&
             segment.address.value - segment.offset.value + mapping.bias == region.start.value - region.offset;
    };
    if (!region.has_same_file(first) || std::ranges::none_of(mapping.segments, maps_region)) continue;
    mapping.image.end = region.end;
    runs = runs || region.is_executable;
  }
  if (!runs) return std::nullopt;

  mapping.file = provable_path(pid, first);
  mapping.image.build_id = build_id_in_memory(mapping.segments, [&](const Segment& notes) {
    return read_memory(memory, {notes.address.value + mapping.bias}, notes.file_size);
  });
  if (mapping.image.build_id.empty() && !mapping.file.empty()) {
    if (const auto file = ElfFile::open(mapping.file)) mapping.image.build_id = (*file)->build_id().value_or("");
  }
  return mapping;
}

int add_own_image(dl_phdr_info* loaded, std::size_t /*size*/, void* images) {
  MappedImage image{.path = loaded->dlpi_name, .start = {UINT64_MAX}};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
  if (image.path.empty()) image.path = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  std::vector<Segment> segments;
  for (const Elf64_Phdr& read : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum)) {
    segments.push_back({read.p_type, read.p_flags, {read.p_offset}, {read.p_vaddr}, read.p_filesz, read.p_align});
    if (read.p_type != PT_LOAD) continue;
    image.start = std::min(image.start, RuntimeAddress{loaded->dlpi_addr + read.p_vaddr});
    image.end = std::max(image.end, RuntimeAddress{loaded->dlpi_addr + read.p_vaddr + read.p_memsz});
  }
  image.build_id = build_id_in_memory(segments, [&](const Segment& notes) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    return Bytes(reinterpret_cast<const std::uint8_t*>(loaded->dlpi_addr + notes.address.value), notes.file_size);
  });
  static_cast<std::vector<MappedImage>*>(images)->push_back(std::move(image));
  return 0;
}

}  // namespace

int live_thread_of(int pid) {
  if (!link_target(fmt::format("/proc/{}/exe", pid)).empty()) return pid;
  for (const std::string& task : list_directory(fmt::format("/proc/{}/task", pid))) {
    if (!link_target(task + "/exe").empty()) return static_cast<int>(parse_decimal(base_name(task)).value_or(0));
  }
  return pid;
}

Result<std::vector<Mapping>> read_mappings(int process) {
  const int pid = live_thread_of(process);
  const Descriptor memory = TRY(open_memory(pid));
  const std::vector<Region> regions = parse_regions(TRY(read_file(fmt::format("/proc/{}/maps", pid))));
  std::vector<Mapping> mappings;
  for (std::size_t index = 0; index < regions.size(); ++index) {
    const Region& region = regions[index];
    // Reading a device's mapping can have side effects.
    const bool may_be_image =
        region.path == "[vdso]" ||
        (region.inode != 0 && (!region.path.starts_with("/dev/") || region.path.starts_with("/dev/shm/")));
    // Another image can lie in a hole between two segments.
    const auto is_part_of = [&](const Mapping& earlier) {
      return region.start < earlier.image.end && region.path.starts_with(earlier.image.path);
    };
    if (region.offset != 0 || !may_be_image || std::ranges::any_of(mappings, is_part_of)) continue;
    if (auto mapping = read_mapping(pid, memory, std::span(regions).subspan(index)))
      mappings.push_back(std::move(*mapping));
  }
  return mappings;
}

bool is_uprobe_trampoline(int pid, RuntimeAddress address) {
  const std::string maps = read_file(fmt::format("/proc/{}/maps", live_thread_of(pid))).value_or("");
  return std::ranges::any_of(
      parse_regions(maps), [&](const Region& region) { return region.start == address && region.path == "[uprobes]"; });
}

Result<std::vector<MappedImage>> own_mapped_images() {
  std::vector<MappedImage> images;
  dl_iterate_phdr(add_own_image, &images);
  return images;
}

Result<Buffer> copy_image(int pid, const Mapping& mapping) {
  const std::uint64_t size = std::min(mapping.image.end - mapping.image.start, largest_copied_image);
  return Buffer(read_memory(TRY(open_memory(live_thread_of(pid))), mapping.image.start, size));
}

Result<std::vector<Thread>> list_threads(int pid) {
  std::vector<Thread> threads;
  const std::string folder = fmt::format("/proc/{}/task", pid);
  if (const auto opened = open_file(folder, O_RDONLY); !opened && !is_absent(folder)) return fail(opened.error());
  for (const std::string& task : list_directory(folder)) {
    const std::string name = read_file(task + "/comm").value_or("\n");
    threads.push_back({static_cast<int>(parse_decimal(base_name(task)).value_or(0)), name.substr(0, name.size() - 1)});
  }
  if (threads.empty()) return fail(ErrorKind::no_such_process, "There is no process {}.", pid);
  std::ranges::sort(threads, {}, &Thread::tid);
  return threads;
}

}  // namespace probeline
