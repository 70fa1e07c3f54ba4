#include "values/renderings.h"

#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <sys/sysmacros.h>

#include <bit>

#include "base/bits.h"
#include "base/cursor.h"
#include "base/text.h"
#include "image/kernel.h"
#include "values/socket_addresses.h"

namespace probeline {

struct Shown {
  const Reading& reading;
  std::uint64_t number;
  std::span<const Value> extras;
  bool is_live;
};

struct Rendering {
  std::string_view cast;
  bool (*suits)(const Type& type, std::string_view name);
  std::string (*show)(const Shown& value);
  /// Null if the number is all that it takes.
  Result<std::vector<Reading>> (*plan_extras)(const Fetch& fetch, OpenImage* image) = nullptr;
};

namespace {

using Extras = Result<std::vector<Reading>>;

bool points_to(const Type& type, std::string_view tag) { return type.is_pointer() && type.target().tag() == tag; }
bool has_any(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return contains(name, word); });
}

/// Reads the value itself or, for a pointer, what it points to, as words.
template <std::uint64_t size>
Extras bytes_of(const Fetch& fetch, OpenImage* /*image*/) {
  Fetch whole = fetch.type.is_pointer() ? pointed_to(fetch, 0, false) : fetch;
  if (!fetch.type.is_pointer() && fetch.type.size() != 0 && fetch.type.size() < size)
    return fail(ErrorKind::invalid, "{} is too small for an address of {} bytes.", fetch.type.name(), size);
  std::vector<Reading> words;
  for (std::uint64_t done = 0; done < size; done += 8, whole.bit_offset += 64) {
    const std::uint64_t bits = 8 * std::min<std::uint64_t>(size - done, 8);
    const auto found = bits_of(whole, bits);
    words.push_back(found ? *plan_cast(extract(found->container, found->shift, bits, false), "u64")
                          : missing_reading("", found.error()));
  }
  return words;
}

template <int family>
std::string show_address(const Shown& value) {
  std::array<std::uint64_t, 2> words{value.number};
  if (value.extras.empty() && (family == AF_INET6 || value.reading.type.kind() != Type::Kind::integer)) return "";
  std::ranges::transform(value.extras, words.begin(), &Value::number);
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(family, words.data(), text.data(), text.size());
}

Extras ipv4_extras(const Fetch& fetch, OpenImage* image) {
  return fetch.type.kind() == Type::Kind::integer ? std::vector<Reading>() : bytes_of<4>(fetch, image);
}

std::string show_mac(const Shown& value) {
  if (value.extras.empty()) return "";
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 8>>(value.extras.front().number);
  return fmt::format("{:02x}", fmt::join(std::span(bytes).first(6), ":"));
}

template <unsigned bits>
std::string show_in_host_order(const Shown& value) {
  return fmt::to_string(__builtin_bswap64(value.number) >> (64 - bits));
}

std::string show_device(const Shown& value) {
  constexpr unsigned kernels_minor_bits = 20;
  if (value.reading.type.is_called("__dev_t")) return fmt::format("{}:{}", major(value.number), minor(value.number));
  return fmt::format("{}:{}", value.number >> kernels_minor_bits, value.number & low_mask(kernels_minor_bits));
}

/// An earlier flag may stand for several later ones.
std::string show_flags(const Enumerators& flags, std::uint64_t number) {
  std::vector<std::string> names;
  for (const auto& [name, bits] : flags) {
    if (bits == 0 || (number & bits) != bits) continue;
    names.push_back(name);
    number &= ~bits;
  }
  if (!names.empty() && number != 0) names.push_back(fmt::format("{:#x}", number));
  return join(names, "|");
}

/// 1, 2, 3 and 4 are a count, and 1, 2 and 4 are bits. Among many bits, a few may be named together.
bool is_enumeration_of_bits(const Type& type) {
  std::ptrdiff_t bits = 0, others = 0;
  for (const auto& [name, number] : type.enumerators())
    (std::has_single_bit(number) ? bits : others) += number != 0 ? 1 : 0;
  return bits >= 3 + 2 * others;
}

std::string show_enumerated_bits(const Shown& value) {
  Enumerators flags = value.reading.type.enumerators();
  if (std::ranges::count(flags, value.number, &Enumerators::value_type::second) != 0) return "";
  std::erase_if(flags, [](const auto& flag) { return !std::has_single_bit(flag.second); });
  return show_flags(flags, value.number);
}

OpenImage* kernel_of(OpenImage* image) {
  return image == nullptr || !image->is_in_kernel() ? nullptr : image->kernel() != nullptr ? image->kernel() : image;
}

/// They are macros, which differ between versions. The kernel has this table of them for its own messages.
Enumerators allocation_flags(OpenImage* image) {
  constexpr std::size_t most_flags = 128;
  const OpenImage* kernel = kernel_of(image);
  const auto table = kernel != nullptr && kernel->binary ? kernel->symbols().address_of("gfpflag_names") : std::nullopt;
  Enumerators flags;
  while (table && flags.size() < most_flags) {
    const LinkAddress entry = *table + 16 * flags.size();
    const std::string_view name = Cursor(kernel->bytes_at(kernel->binary->pointer_at(entry + 8))).text();
    if (name.empty()) break;
    flags.emplace_back(name, Cursor(kernel->bytes_at(entry)).u64());
  }
  return flags;
}

/// A program may be gone by the time that its hit is read, so the hit says where the image was loaded.
Extras load_bias(const Fetch& /*fetch*/, OpenImage* image) {
  if (image == nullptr || image->is_in_kernel()) return {};
  return std::vector{*plan_cast(image_address(*image, {}), "u64")};
}

std::string with_offset(std::string_view name, std::uint64_t offset) {
  return offset == 0 ? std::string(name) : fmt::format("{}+{:#x}", name, offset);
}

std::string show_symbol(const Shown& value) {
  const OpenImage* image = value.reading.image;
  if (image == nullptr || !value.is_live || value.number == 0) return "";
  if (!value.extras.empty()) {
    const LinkAddress address{value.number - value.extras.front().number};
    for (const Symbol& symbol : image->symbols().nearest(address)) {
      if (symbol.holds(address)) return with_offset(image->shown_name(symbol), address - symbol.address);
    }
  }
  if (!image->is_in_kernel() || image->running == nullptr || !image->running->kallsyms()) return "";
  // kallsyms has no sizes, and an address on the heap is above some symbol too.
  constexpr std::uint64_t largest_symbol = 1 << 16;
  const RuntimeAddress address{value.number};
  const std::vector<Kallsyms::Entry>& entries = image->running->kallsyms()->entries();
  const auto next = std::ranges::upper_bound(entries, address, {}, &Kallsyms::Entry::address);
  if (next == entries.begin() || next[-1].address.value == 0) return "";
  const auto code = image->running->kallsyms()->nearest(address);
  const Kallsyms::Entry entry = code && code->address == next[-1].address ? *code : next[-1];
  const bool is_inside =
      next != entries.end() && next->module == entry.module && next->address - entry.address < largest_symbol;
  return entry.address == address || is_inside ? with_offset(entry.name, address - entry.address) : "";
}

Extras name_of_file(const Fetch& fetch, OpenImage* /*image*/) {
  constexpr std::uint32_t longest_name = 46;
  const auto path =
      points_to(fetch.type, "file") ? std::vector{"f_path", "dentry", "d_name", "name"} : std::vector{"d_name", "name"};
  Fetch part = fetch;
  for (const std::string_view name : path) {
    if (part.type.is_pointer()) part = pointed_to(part, 0, false);
    const auto member = part.type.member(name);
    if (!member) return {};
    part = member_of(part, *member);
  }
  const auto address = value_of(part);
  if (!address) return {};
  Reading text = *plan_cast(*address, "string");
  text.size = longest_name;
  return std::vector{text};
}

std::string show_file(const Shown& value) {
  const bool has_name = !value.extras.empty() && value.extras.front().kind == Value::Kind::string;
  return has_name ? fmt::format("{:#x}({})", value.number, value.extras.front().text) : "";
}

std::string show_socket_address(const Shown& value) {
  return value.extras.empty() ? "" : socket_address_text(as_bytes(value.extras.front().bytes));
}

std::string show_structure(const Shown& value) {
  return value.extras.empty() || contains(value.extras.front().text, "<fault>") ? "" : value.extras.front().shown();
}

// Only a system call's own parameters tell whether a structure is filled in yet, and how long an address is.
constexpr Rendering socket_address{"", nullptr, show_socket_address}, structure{"", nullptr, show_structure};

// The first that suits is taken. Nothing but its name tells an IPv4 address from another `__be32`.
// clang-format off
constexpr auto renderings = std::to_array<Rendering>({
  {"symbol", [](const Type& type, std::string_view) { return type.is_pointer() && type.target().kind() == Type::Kind::function; }, show_symbol, load_bias},
  {"ipv4", [](const Type& type, std::string_view name) { return type.tag() == "in_addr" || type.is_called("in_addr_t") || (type.is_called("__be32") && has_any(name, {"addr", "_gw", "ip"})); }, show_address<AF_INET>, ipv4_extras},
  {"ipv6", [](const Type& type, std::string_view) { return type.tag() == "in6_addr"; }, show_address<AF_INET6>, bytes_of<16>},
  {"mac", [](const Type& type, std::string_view name) { return type.length() == 6U && type.size() == 6 && has_any(name, {"addr", "mac", "h_dest", "h_source"}); }, show_mac, bytes_of<6>},
  {"be16", [](const Type& type, std::string_view) { return type.is_called("__be16") || type.is_called("in_port_t"); }, show_in_host_order<16>},
  {"be32", [](const Type& type, std::string_view) { return type.is_called("__be32"); }, show_in_host_order<32>},
  {"be64", [](const Type& type, std::string_view) { return type.is_called("__be64"); }, show_in_host_order<64>},
  {"octal", [](const Type& type, std::string_view) { return type.is_called("umode_t") || type.is_called("__mode_t"); }, [](const Shown& value) { return fmt::format("{:#o}", value.number); }},
  {"dev", [](const Type& type, std::string_view) { return type.is_called("__kernel_dev_t") || type.is_called("__dev_t"); }, show_device},
  {"gfp", [](const Type& type, std::string_view) { return type.is_called("gfp_t"); }, [](const Shown& value) { return show_flags(value.reading.flags, value.number); }},
  {"flags", [](const Type& type, std::string_view) { return is_enumeration_of_bits(type); }, show_enumerated_bits},
  {"name", [](const Type& type, std::string_view) { return points_to(type, "dentry") || points_to(type, "file"); }, show_file, name_of_file},
});
// clang-format on

}  // namespace

bool is_rendering(std::string_view cast) { return std::ranges::count(renderings, cast, &Rendering::cast) != 0; }

std::string names_of_renderings() {
  std::vector<std::string> names;
  for (const Rendering& rendering : renderings) names.emplace_back(rendering.cast);
  return join(names, ", ");
}

Result<void> choose_rendering(Reading& reading, const Fetch& fetch, std::string_view name, std::string_view cast) {
  const auto* const found = std::ranges::find_if(
      renderings, [&](const Rendering& one) { return cast.empty() ? one.suits(fetch.type, name) : one.cast == cast; });
  if (found == renderings.end() || !availability(reading)) return {};
  if (found->plan_extras == nullptr && !fetch.type.is_scalar())
    return fail(ErrorKind::invalid, "Only a number can be shown as :{}, which {} is not.", cast, fetch.type.name());
  reading.rendering = found;
  if (found->cast == "gfp") reading.flags = allocation_flags(reading.image);
  if (found->plan_extras != nullptr) reading.extras = TRY(found->plan_extras(fetch, reading.image));
  return {};
}

void show_socket_address_at(Reading& pointer, const Expression& length) {
  Reading bytes = *plan_cast(pointer.expression, "string");
  bytes.size = sizeof(sockaddr_storage);
  bytes.extent = {Extent::Kind::input, length};
  pointer.rendering = &socket_address;
  pointer.extras = {bytes};
}

void show_structure_at(Reading& pointer, const Fetch& fetch) {
  const auto whole = plan_reading(pointed_to(fetch, 0, true), {}, pointer.image);
  if (!whole || whole->parts.empty()) return;
  pointer.rendering = &structure;
  pointer.extras = {*whole};
}

std::string render(const Reading& reading, std::uint64_t number, std::span<const Value> extras, bool is_live) {
  if (reading.rendering == nullptr || std::ranges::count(extras, Value::Kind::unavailable, &Value::kind) != 0)
    return "";
  return reading.rendering->show({reading, number, extras, is_live});
}

}  // namespace probeline
