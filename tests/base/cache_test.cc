// The index on disk is disposable: whatever happens to a file, it reads as it was written or not at all.
#include "base/cache.h"

#include <gtest/gtest.h>

#include <fstream>
#include <numeric>

#include "base/parallel.h"
#include "base/path.h"
#include "support/scratch.h"

namespace probeline {
namespace {

struct Tables {
  FlatArray<char> letters;
  FlatArray<std::uint64_t> numbers;

  template <class Visit>
  void each_array(Visit&& visit) {
    visit(letters);
    visit(numbers);
  }

  bool operator==(const Tables& other) const {
    return std::ranges::equal(letters, other.letters) && std::ranges::equal(numbers, other.numbers);
  }
};

Tables tables_of(std::size_t size) {
  std::vector<std::uint64_t> numbers(size);
  std::iota(numbers.begin(), numbers.end(), size);
  return {FlatArray(std::vector<char>(size, 'x')), FlatArray(std::move(numbers))};
}

/// Sets an environment variable for the length of a test.
class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name), before_(environment(name)) {
    setenv(name, value.c_str(), 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { setenv(name_, before_.c_str(), 1); }

 private:
  const char* name_;
  std::string before_;
};

class SavedCache : public testing::Test {
 protected:
  SavedCache() { cache.save("kind", tables); }
  std::optional<Tables> load() const { return cache.load<Tables>("kind"); }
  void overwrite(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

  const Scratch scratch;
  const Setting home{"XDG_CACHE_HOME", scratch.path()};
  const Cache cache{"abcd", 1};
  const std::string path = cache.path("kind");
  Tables tables = tables_of(5);
};

TEST_F(SavedCache, ReadsBackAndOutlivesItsFile) {
  const auto loaded = load();
  Tables other = tables_of(9);
  cache.save("kind", other);
  EXPECT_EQ(loaded, tables);
  EXPECT_EQ(load(), other);
}

TEST_F(SavedCache, NoFlippedBitGivesOtherArrays) {
  const std::string good = read_file(path).value();
  std::size_t harmless = 0;
  for (std::size_t bit = 0; bit < good.size() * 8; ++bit) {
    std::string bytes = good;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ (1 << bit % 8));
    overwrite(bytes);
    const auto loaded = load();
    ASSERT_TRUE(!loaded || loaded == tables) << "bit " << bit;
    if (loaded) ++harmless;
  }
  EXPECT_EQ(harmless, 3U * 8);  // The padding after five letters.
}

TEST_F(SavedCache, EveryTruncationAndAZeroedFileAreMisses) {
  const std::string good = read_file(path).value();
  for (std::size_t size = 0; size < good.size(); ++size) {
    overwrite(good.substr(0, size));
    EXPECT_FALSE(load()) << size << " bytes";
  }
  overwrite(std::string(good.size(), '\0'));
  EXPECT_FALSE(load());
}

TEST_F(SavedCache, AFileOfAnotherImageOrKindIsAMissUnderAnyName) {
  for (const auto& [other, kind] : {std::pair(Cache("abcd", 2), "kind"), {Cache("abce", 1), "kind"}, {cache, "more"}}) {
    std::filesystem::copy_file(path, other.path(kind));
    EXPECT_FALSE(other.load<Tables>(kind)) << other.path(kind);
  }
}

TEST_F(SavedCache, WhatOthersCanWriteIsNotRead) {
  for (const std::string& shared : {path, directory_of(path)}) {
    ASSERT_TRUE(load());
    std::filesystem::permissions(shared, std::filesystem::perms::group_write, std::filesystem::perm_options::add);
    EXPECT_FALSE(load()) << shared;
    std::filesystem::permissions(shared, std::filesystem::perms::group_write, std::filesystem::perm_options::remove);
  }
}

TEST_F(SavedCache, AnUnfinishedFileLeavesNothing) {
  cache.create("unfinished", 2).store(tables);
  EXPECT_EQ(list_directory(directory_of(path)), std::vector{path});
}

TEST_F(SavedCache, ThreadsFillOneFileAndASlotLeftOutIsAMiss) {
  constexpr std::size_t count = 200;
  CacheWriter writer = cache.create("many", 2 * (count + 1));
  parallel_for(count, [&](std::size_t number) {
    Tables part = tables_of(number);
    writer.store(part, 2 * number);
  });
  ASSERT_TRUE(writer.commit());
  const CacheFile file = cache.open("many").value();
  Tables part;
  for (std::size_t number = 0; number < count; ++number)
    EXPECT_TRUE(file.load(part, 2 * number) && part == tables_of(number)) << number;
  EXPECT_FALSE(file.load(part, 2 * count));
}

TEST_F(SavedCache, OverItsLimitItDropsOtherImagesOnly) {
  const Setting limit("PROBELINE_CACHE_MIB", "0");
  const Cache other("ef01", 1);
  other.save("first", tables);
  other.save("second", tables);
  EXPECT_EQ(list_directory(directory_of(path)), (std::vector{other.path("first"), other.path("second")}));
}

TEST_F(SavedCache, AFolderThatCannotBeMadeIsAMiss) {
  const Setting under_a_file("XDG_CACHE_HOME", path);
  const Cache homeless("abcd", 1);
  homeless.save("kind", tables);
  EXPECT_FALSE(homeless.load<Tables>("kind"));
  EXPECT_FALSE(homeless.create("kind", 0).commit());
}

}  // namespace
}  // namespace probeline
