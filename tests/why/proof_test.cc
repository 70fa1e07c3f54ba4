// The statement that made an error and its guards, on testdata/why/guards.c from gcc and clang. Nothing runs it: the
// lifted instructions give the path for each set of arguments.
#include "why/proof.h"

#include <gmock/gmock.h>

#include <fstream>

#include "base/path.h"
#include "base/text.h"
#include "code/feasible_paths.h"
#include "image/program.h"
#include "support/compilers.h"

namespace probeline {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Guards : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { open(""); }

  void open(const std::string& source_folder) {
    options_ = {.use_index = false};
    options_.source_dir = source_folder;
    image_ = std::make_unique<OpenImage>(
        load_program(compiled(GetParam(), "testdata/why/guards.c"), 0, Download::no, options_).value(), options_);
    image_->sources().look_in(kernel_.emplace(options_), false);
  }

  /// Over all the paths that end with this error, whatever the callees return.
  Proof proof_of(const std::string& function, const std::vector<std::int64_t>& arguments, int error) {
    MappedFunction& mapped =
        functions_.emplace_back(*image_, image_->locate(*image_->symbols().address_of(function)).value());
    const CodeContext code{*image_, mapped.flow(), [](const Instruction&) { return false; }};
    const auto wanted = static_cast<std::uint64_t>(-error);
    MachineState entry(code, wanted);
    std::map<std::size_t, Observation> observations;
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      const auto location = static_cast<Location>(image_->arch->argument_registers[index]);
      entry.learn(location,
                  observations[0].registers.at(location) = KnownBits::of(static_cast<std::uint64_t>(arguments[index])));
    }
    Proof proof;
    SourceTexts texts;
    const std::vector<Path> paths = find_feasible_paths(code, entry, {}).value();
    for (const Path& path : paths) {
      const PathValues values(code, path, observations);
      CallEvidence evidence{mapped, texts, path, values, wanted};
      proof.add(prove(evidence, {}, {}));
    }
    return proof;
  }

  std::string comment_on(const ProvedStatement& proved) {
    const Unit& unit = functions_.back().unit();
    const std::string path(unit.full_path(unit.function_of(proved.scope).declaration.file));
    const std::string_view line = image_->sources().find(path).value()->line(proved.statement->line);
    return std::string(contains(line, "//") ? trim(line.substr(line.find("//") + 2)) : line);
  }

  /// The comments on the conditions that the error rests on. The one that decided is last, and has its statement.
  std::vector<std::string> because(const std::string& function, const std::vector<std::int64_t>& arguments, int error) {
    const Proof proof = proof_of(function, arguments, error);
    if (!proof.is_certain() || !proof.answers.front().has_deciding_test) return {"not certain " + proof.obstacle};
    const SourceAnswer& answer = proof.answers.front();
    const std::string deciding = comment_on(answer.path.back());
    EXPECT_THAT(comment_on(answer.made_at), testing::EndsWith("made: " + std::string(before_any(deciding, ","))));
    std::vector<std::string> comments;
    for (const ProvedStatement& test : answer.because) comments.push_back(comment_on(test));
    return comments;
  }

  Options options_;
  std::optional<Kernel> kernel_;
  std::unique_ptr<OpenImage> image_;
  std::deque<MappedFunction> functions_;
};

TEST_P(Guards, JoinedTestsAreToldApartByTheirValuesAndMacros) {
  EXPECT_THAT(because("joined", {0x4, 1, 2}, EINVAL), ElementsAre("unknown flags"));
  EXPECT_THAT(because("joined", {0x11, 1, 2}, EINVAL), ElementsAre("exclusive"));
  EXPECT_THAT(because("joined", {0x12, 2, 2}, EINVAL), ElementsAre("same"));
  EXPECT_THAT(because("joined", {0x14, 2, 2}, EINVAL), ElementsAre("unknown flags"));
}

TEST_P(Guards, TheOperandThatDecidedHasBothItsNumbers) {
  const StatementValues values = proof_of("joined", {0, 7, 7}, EINVAL).answers.at(0).path.back().values;
  EXPECT_EQ(values.operand, "first == second");
  ASSERT_EQ(values.compared.size(), 2U);
  EXPECT_EQ(std::pair(values.compared[0].first, values.compared[1].first), std::pair(7UL, 7UL));
  EXPECT_EQ(proof_of("joined", {0, -1, 7}, EINVAL).answers.at(0).path.back().values.operand, "first < 0");
}

TEST_P(Guards, ATestThatMerelyDidNotLeaveIsNoReason) {
  EXPECT_THAT(because("nested", {2}, ENOTDIR), ElementsAre("wrong kind"));
}

TEST_P(Guards, AValueThatIsSetAheadIsMadeByTheJumpThatKeepsIt) {
  EXPECT_THAT(because("set_ahead", {10, 10, 1}, EINVAL), ElementsAre("first"));
  EXPECT_THAT(because("set_ahead", {0, 10, 0}, EINVAL), ElementsAre("second"));
}

TEST_P(Guards, AJumpThatIsTakenEitherWayKeepsNothing) {
  EXPECT_THAT(because("never_overwritten", {1, 0}, EINVAL), ElementsAre("operation", "not found"));
}

TEST_P(Guards, ASwitchThatLeadsThereFromEachCaseDoesNotDecide) {
  const Proof proof = proof_of("falls_through", {0, 0}, EPERM);
  ASSERT_TRUE(proof.is_certain());
  EXPECT_EQ(comment_on(proof.answers.front().path.back()), "stranger");
}

TEST_P(Guards, AFinalReturnRestsOnAllThatCouldHaveSucceeded) {
  EXPECT_THAT(because("last_resort", {0}, EACCES), ElementsAre("mode", "owner", "admin"));
}

TEST_P(Guards, AnInlinedHelperHasItsOwnLines) {
  const Proof proof = proof_of("in_helper", {-1, 0}, EINVAL);
  const Unit& unit = functions_.back().unit();
  bool is_described = false;
  for (std::uint32_t scope = 0; scope < unit.scopes.size(); ++scope)
    is_described |= unit.text(unit.function_of(scope).name) == "check_length";
  // Clang for arm64 leaves the helper out of the debug information. Then the line that calls it is all that is known.
  if (!is_described) {
    std::vector<std::string> lines;
    for (const SourceAnswer& answer : proof.answers) lines.push_back(comment_on(answer.made_at));
    EXPECT_FALSE(proof.is_certain());
    EXPECT_THAT(lines, testing::Contains(testing::HasSubstr("check_length(length)")));
    return;
  }
  EXPECT_THAT(because("in_helper", {-1, 0}, EINVAL), ElementsAre("negative"));
  EXPECT_THAT(because("in_helper", {101, 0}, EINVAL), ElementsAre("too long"));
  EXPECT_THAT(because("in_helper", {5, 0}, EINVAL), ElementsAre("no count"));
}

TEST_P(Guards, AValueWithoutABranch) {
  EXPECT_THAT(because("without_branch", {1}, ERANGE), ElementsAre("small, made: small"));
}

TEST_P(Guards, ArgumentsThatCannotFailHaveNoAnswer) {
  EXPECT_THAT(proof_of("joined", {0x12, 1, 2}, EINVAL).answers, IsEmpty());
}

TEST_P(Guards, AnotherSourceProvesNothing) {
  std::string text = read_file("testdata/why/guards.c").value();
  text.replace(text.find("second > 9"), 10, "second < 9");
  const Scratch edited;
  std::ofstream(edited.path() + "/guards.c") << text;
  open(edited.path());
  const Proof proof = proof_of("set_ahead", {0, 10, 0}, EINVAL);
  EXPECT_THAT(proof.answers, IsEmpty());
  // Clang records the file's MD5, so there the edited file is not even read.
  EXPECT_THAT(proof.obstacle, testing::HasSubstr(GetParam().starts_with("clang") ? "takes the function's source"
                                                                                 : "no path through this source fits"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, Guards, testing::Values("gcc_x86_64", "clang_x86_64", "gcc_arm64", "clang_arm64"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace probeline
