#include "probeline/build_id.h"

#include <elf.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <climits>
#include <map>

#include "base/file.h"
#include "image/notes.h"
#include "support/property.h"

namespace probeline {
namespace {

/// Notes as a linker lays them out.
struct NoteWriter {
  std::size_t alignment = 4;
  std::endian order = std::endian::little;
  std::string bytes;

  void add(const std::string& owner, std::uint32_t type, const std::string& description) {
    for (const std::size_t word : {owner.size() + 1, description.size(), std::size_t{type}}) {
      for (int byte = 0; byte < 4; ++byte)
        bytes += static_cast<char>(word >> (8 * (order == std::endian::little ? byte : 3 - byte)));
    }
    for (const std::string& part : {owner + '\0', description}) {
      bytes += part;
      bytes.append(-bytes.size() % alignment, '\0');
    }
  }

  Result<std::string> build_id() const {
    // A copy of the exact size, so that a sanitizer sees any read past it.
    const std::vector<std::uint8_t> exact(bytes.begin(), bytes.end());
    return build_id_in_notes(exact, alignment, order);
  }
};

TEST(Notes, KnownBytes) {
  using namespace std::string_view_literals;
  EXPECT_EQ(build_id_in_notes(as_bytes("\4\0\0\0\3\0\0\0\3\0\0\0GNU\0\x01\xab\xff\0"sv), 4), "01abff");
  EXPECT_EQ(build_id_in_notes(as_bytes("\0\0\0\4\0\0\0\1\0\0\0\3GNU\0\x7f"sv), 4, std::endian::big), "7f");
  EXPECT_EQ(build_id_in_notes({}, 4), "");
}

TEST(Notes, AnIdOfAnyLengthAmongOtherNotesInAnyLayout) {
  expect_property([] {
    NoteWriter notes{any_flag() ? 8U : 4U, any_flag() ? std::endian::big : std::endian::little};
    const auto add_others = [&] {
      for (std::uint64_t left = any_number(0, 3); left > 0; --left) {
        notes.add(any_text("GNUx", 4, 9), NT_GNU_BUILD_ID, any_text("abc", 0, 9));
        notes.add("GNU", NT_GNU_ABI_TAG, any_text("abc", 0, 9));
      }
    };
    add_others();
    REQUIRE(notes.build_id() == "");
    const std::string id = any_text({"\0\1\x80\xff", 4}, 1, 70);
    notes.add("GNU", NT_GNU_BUILD_ID, id);
    add_others();
    notes.bytes.append(any_number(0, 15), '\0');
    REQUIRE(notes.build_id() == to_hex(as_bytes(id)));
  });
}

TEST(Notes, EveryTruncationIsAnError) {
  NoteWriter notes;
  notes.add("GNU", NT_GNU_BUILD_ID, std::string(20, 'x'));
  for (notes.bytes.pop_back(); !notes.bytes.empty(); notes.bytes.pop_back()) {
    const auto id = notes.build_id();
    EXPECT_TRUE(!id && id.error().code == EBADMSG) << notes.bytes.size() << " bytes";
  }
}

TEST(Notes, ALyingSizeIsAnError) {
  for (const std::size_t field : {offsetof(Elf64_Nhdr, n_namesz), offsetof(Elf64_Nhdr, n_descsz)}) {
    for (const std::uint32_t size : {21U, 0x7fffffffU, 0x80000000U, 0xfffffff4U, 0xfffffffdU, 0xffffffffU}) {
      NoteWriter notes{.order = std::endian::native};
      notes.add("GNU", NT_GNU_BUILD_ID, std::string(20, 'x'));
      notes.bytes.replace(field, sizeof size, reinterpret_cast<const char*>(&size), sizeof size);
      const auto id = notes.build_id();
      EXPECT_TRUE(!id && id.error().code == EBADMSG) << size << " at byte " << field;
    }
  }
}

MappedImage own_image_at(std::uint64_t address) {
  const std::vector<MappedImage> images = own_mapped_images().value();
  for (const MappedImage& image : images) {
    if (image.start.value <= address && address < image.end.value) return image;
  }
  return {};
}

std::string build_id_by_readelf(const std::string& path) {
  const std::string command = fmt::format("readelf -n '{}' | awk '/Build ID/ {{ printf $3 }}'", path);
  // NOLINTNEXTLINE(cert-env33-c): an outside reader is the point.
  const std::unique_ptr<std::FILE, ReleaseWith<pclose>> output(popen(command.c_str(), "r"));
  return read_file(fmt::format("/proc/self/fd/{}", fileno(output.get()))).value();
}

TEST(OwnImages, HaveTheIdsOfTheirFiles) {
  const MappedImage program = own_image_at(reinterpret_cast<std::uint64_t>(&own_image_at));
  EXPECT_TRUE(is_same_file(program.path, "/proc/self/exe")) << program.path;
  for (const MappedImage& image : {program, own_image_at(getauxval(AT_BASE))}) {
    EXPECT_NE(image.build_id, "");
    EXPECT_EQ(image.build_id, build_id_by_readelf(image.path));
  }
}

// One list comes from the loader, the other from /proc.
TEST(OwnImages, AreThoseThatAnotherProcessWouldSee) {
  const auto by_start = [](const std::vector<MappedImage>& images) {
    std::map<std::uint64_t, std::string> ids;
    for (const MappedImage& image : images) ids[image.start.value] = image.build_id;
    return ids;
  };
  const auto own = by_start(own_mapped_images().value());
  EXPECT_EQ(own, by_start(mapped_images(getpid()).value()));
  EXPECT_TRUE(own.contains(getauxval(AT_SYSINFO_EHDR)));
}

TEST(MappedImages, OfNoProcessAreAnError) {
  const auto images = mapped_images(INT_MAX);
  EXPECT_TRUE(!images && images.error().code == ESRCH);
}

}  // namespace
}  // namespace probeline
