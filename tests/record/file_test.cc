#include "record/file.h"

#include <gtest/gtest.h>

#include "support/scratch.h"

namespace probeline {
namespace {

class Recording : public testing::Test {
 protected:
  /// Gives the size of the file after the record.
  std::size_t add(const AnyRecord& record) {
    file_->add(record);
    return contents().size();
  }
  std::string contents() const { return read_file(path_).value(); }

  /// The first record is left out.
  static Result<std::vector<AnyRecord>> records_in(std::string_view bytes) {
    std::vector<AnyRecord> records;
    TRY(read_recording(as_bytes(bytes), "test", [&](AnyRecord& record) {
      if (!std::holds_alternative<RecordedStart>(record)) records.push_back(record);
      return Result<void>();
    }));
    return records;
  }
  static RecordedHit hit(std::string event) { return {{.event = std::move(event)}}; }

 private:
  Scratch scratch_;
  std::string path_ = scratch_.path() + "/test.rec";
  std::unique_ptr<RecordingFile> file_ = RecordingFile::create(path_, {}).value();
};

// The file is still open, as after kill -9.
TEST_F(Recording, GivesEachWholeRecordWhereverItIsCut) {
  std::vector<std::size_t> ends;
  for (int number = 0; number < 20; ++number) ends.push_back(add(hit(fmt::format("event_{}", number))));
  const std::string bytes = contents();
  for (std::size_t size = bytes.find('\n') + 1; size <= bytes.size(); ++size) {
    const auto records = records_in(std::string_view(bytes).substr(0, size));
    ASSERT_TRUE(records) << size;
    ASSERT_EQ(std::ssize(*records), std::ranges::upper_bound(ends, size) - ends.begin()) << size;
  }
  EXPECT_EQ(std::get<RecordedHit>(records_in(bytes)->back()).hit.event, "event_19");
  EXPECT_EQ(records_in(bytes + std::string(100, '\0'))->size(), 20);
}

TEST_F(Recording, NoticesEachChangedByte) {
  add(hit("first"));
  add(hit("second"));
  const std::string bytes = contents();
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] ^= 0x55;
    EXPECT_FALSE(records_in(damaged)) << at;
  }
}

TEST_F(Recording, StoresARepeatedRecordInFewBytes) {
  std::string text;
  for (unsigned number = 0; text.size() < 3 << 20; ++number) text += std::to_string(number * 2654435761U);
  const std::size_t first = add(hit(text.substr(0, 2000)));
  EXPECT_LT(add(hit(text.substr(0, 2000))) - first, 64);
  add(hit(text));
  EXPECT_EQ(std::get<RecordedHit>(records_in(contents())->back()).hit.event, text);
}

TEST_F(Recording, KeepsTheProofOfAnAnswer) {
  const Decision decision{.frames = {{"f", "f.c", 7}}, .source = "return -EINVAL;"};
  add(RecordedCall{{.certain = true, .made_at = decision, .because = {decision, decision}}});
  const Call call = std::get<RecordedCall>(records_in(contents())->front()).call;
  EXPECT_TRUE(call.certain);
  EXPECT_EQ(call.made_at.value_or(Decision()).source, "return -EINVAL;");
  EXPECT_EQ(call.because.size(), 2);
}

}  // namespace
}  // namespace probeline
