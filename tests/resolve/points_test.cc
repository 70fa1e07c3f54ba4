// Points and frames from plain data: functions cut out of Debian's kernels, and the public report's `schedule`.
#include "resolve/points.h"

#include <gtest/gtest.h>

#include <fstream>
#include <iomanip>
#include <sstream>

#include "base/file.h"
#include "base/path.h"
#include "dwarf/unit_builder.h"
#include "resolve/frames.h"
#include "resolve/line_scopes.h"

namespace probeline {
namespace {

/// The records of tests/audit/records.h, and `expect ADDRESS POINT`.
class Dump {
 public:
  explicit Dump(std::istream&& text) {
    for (std::string line; std::getline(text, line);) {
      std::istringstream words(line);
      words >> std::setbase(0);
      read_record(take<std::string>(words), words);
    }
    rows_.push_back({.address = end_, .ends_sequence = 1});
    builder_.add_sequence(rows_);
    unit_ = std::make_shared<const Unit>(builder_.finish());
    symbols_ = symbol_builder_.finish();
  }

  const std::vector<std::pair<LinkAddress, std::string>>& expected() const { return expected_; }

  Position at(LinkAddress address) const {
    const Symbol* symbol = symbols_.function_at(address);
    if (symbol == nullptr) throw std::out_of_range("no symbol holds the address");
    const std::string name(symbols_.name(*symbol));
    Position position{address, symbol, name, is_piece_symbol(name), unit_};
    find_real_function(position);
    return position;
  }

 private:
  template <class T>
  static T take(std::istream& words) {
    T value{};
    words >> value;
    return value;
  }

  SourceLine take_line(std::istream& words) {
    const auto file = take<std::string>(words);
    return {file == "-" ? none : builder_.add_file(file), take<std::uint32_t>(words)};
  }

  void read_record(const std::string& kind, std::istream& words) {
    if (kind == "symbol") read_symbol(words);
    if (kind == "function") read_function(words);
    if (kind == "scope") read_scope(words);
    if (kind == "row") read_row(words);
    if (kind == "expect") expected_.push_back({{take<std::uint64_t>(words)}, take<std::string>(words)});
  }

  void read_symbol(std::istream& words) {
    const auto name = take<std::string>(words);
    const LinkAddress address{take<std::uint64_t>(words)};
    const auto size = take<std::uint64_t>(words);
    symbol_builder_.add(name, address, size, Symbol::Kind::function, true, address + size);
    end_ = std::max(end_, address + size);
  }

  void read_function(std::istream& words) {
    take<std::uint32_t>(words);  // Its number, which counts up as the builder's does.
    const auto name = take<std::string>(words);
    builder_.add_function(name, "", take_line(words), false);
  }

  void read_scope(std::istream& words) {
    open_scopes_.resize(take<std::size_t>(words));
    Scope scope{.function = take<std::uint32_t>(words), .parent = open_scopes_.empty() ? none : open_scopes_.back()};
    scope.entry = {take<std::uint64_t>(words)};
    scope.has_entry = scope.entry.value != 0;
    scope.call = take_line(words);
    std::vector<Range> ranges;
    for (Range range; words >> range.low.value && words.ignore() >> range.high.value;) ranges.push_back(range);
    open_scopes_.push_back(builder_.add_scope(scope, ranges));
  }

  void read_row(std::istream& words) {
    Row row{.address = {take<std::uint64_t>(words)}};
    const SourceLine source = take_line(words);
    row.line = source.line & Row::last_line;
    row.file = source.file & Row::no_file;
    row.is_statement = take<std::string>(words) == "stmt" ? 1 : 0;
    if (!rows_.empty() && rows_.back().address == row.address) row.view = (rows_.back().view + 1U) & Row::last_view;
    rows_.push_back(row);
  }

  UnitBuilder builder_;
  Symbols::Builder symbol_builder_;
  std::vector<std::uint32_t> open_scopes_;
  std::vector<Row> rows_;
  LinkAddress end_;
  Unit::Shared unit_;
  Symbols symbols_;
  std::vector<std::pair<LinkAddress, std::string>> expected_;
};

class KernelDump : public testing::TestWithParam<std::string> {
 protected:
  const Dump dump{std::ifstream(GetParam())};
};

TEST_P(KernelDump, EachStatementHasTheAuditsPoint) {
  ASSERT_FALSE(dump.expected().empty());
  for (const auto& [address, point] : dump.expected()) {
    EXPECT_EQ(to_string(point_of(dump.at(address))), point) << std::hex << address.value;
  }
}

TEST_P(KernelDump, EachLinePointLeadsBackToItsAddress) {
  for (const auto& expected : dump.expected()) {
    const Position position = dump.at(expected.first);
    const Point point = point_of(position);
    if (point.kind != Point::Kind::line && point.kind != Point::Kind::file_line) continue;
    const Unit& unit = *position.unit;
    const auto is_the_line = [&](SourceLine source) {
      return unit.path(source.file) == point.file && source.line == point.line;
    };
    EXPECT_FALSE(line_starts(unit, {position.address, position.address + 1}, none, is_the_line).empty())
        << expected.second;
  }
}

std::string name_of_dump(const testing::TestParamInfo<std::string>& info) {
  std::string name(base_name(info.param.substr(0, info.param.rfind('.'))));
  std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
  return name;
}

// GoogleTest fails a suite that gets no parameters, as it would outside the repository's root.
INSTANTIATE_TEST_SUITE_P(Debian, KernelDump, testing::ValuesIn(list_directory("testdata/dumps")), name_of_dump);

// perf shows +20 as `schedule:-6751`: line 21 of the header, less line 6772 of core.c.
class Report : public testing::Test {
 protected:
  Position at(std::uint64_t offset) const { return dump_.at({0x1000 + offset}); }

 private:
  const Dump dump_{std::istringstream(R"(
    symbol schedule 0x1000 0xb8
    function 0 schedule kernel/sched/core.c 6772
    function 1 get_current arch/arm64/include/asm/current.h 15
    scope 0 0 0x1008 - 0 0x1008-0x10b8
    scope 1 1 0x1010 kernel/sched/core.c 6774 0x1010-0x1014
    row 0x1008 kernel/sched/core.c 6773 stmt
    row 0x1010 arch/arm64/include/asm/current.h 19 -
    row 0x1014 arch/arm64/include/asm/current.h 21 stmt
    row 0x1014 arch/arm64/include/asm/current.h 21 -
    row 0x1014 kernel/sched/core.c 6777 stmt
    row 0x1014 kernel/sched/core.c 6780 stmt)")};
};

TEST_F(Report, TheRowIsChosenByTheFunctionThatOwnsIt) {
  EXPECT_EQ(to_string(point_of(at(20))), "schedule:+8@kernel/sched/core.c");
  EXPECT_EQ(to_string(point_of(at(20)), Style::perf), "schedule:8@kernel/sched/core.c");
}

TEST_F(Report, AnEventsNamePicksAmongTheLinesOfItsAddressOnly) {
  EXPECT_EQ(to_string(point_of(at(20), "schedule_L5")), "schedule:+5@kernel/sched/core.c");
  EXPECT_EQ(to_string(point_of(at(20), "schedule_L5_1")), "schedule:+5@kernel/sched/core.c");
  EXPECT_EQ(to_string(point_of(at(20), "get_current_L6")), "get_current:+6@arch/arm64/include/asm/current.h");
  EXPECT_EQ(to_string(point_of(at(20), "schedule_L6")), "schedule:+8@kernel/sched/core.c");
  EXPECT_EQ(to_string(point_of(at(20), "other_L5")), "schedule:+8@kernel/sched/core.c");
}

TEST_F(Report, ThePaddingBeforeTheDwarfEntryIsTheEntry) {
  for (const unsigned offset : {0U, 4U, 8U}) EXPECT_EQ(to_string(point_of(at(offset))), "schedule@kernel/sched/core.c");
  EXPECT_EQ(to_string(point_of(at(12))), "schedule+12@kernel/sched/core.c");
}

TEST_F(Report, AnInstancesEntryIsItsCallLineButItsFramesStartInside) {
  EXPECT_EQ(to_string(point_of(at(16))), "schedule:+2@kernel/sched/core.c");
  EXPECT_EQ(frames_of(at(16)), (std::vector<Frame>{{"get_current", "arch/arm64/include/asm/current.h", 19, true},
                                                   {"schedule", "kernel/sched/core.c", 6774, false}}));
  EXPECT_EQ(frames_of(at(20)), (std::vector<Frame>{{"schedule", "kernel/sched/core.c", 6780, false}}));
}

}  // namespace
}  // namespace probeline
