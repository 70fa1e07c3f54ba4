#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdint>
#include <functional>
#include <sstream>
#include <string>
#include <string_view>

/// RC_ASSERT takes its condition apart, and so evaluates both sides of `&&` and `||`. This does not.
#define REQUIRE(...) RC_ASSERT(static_cast<bool>(__VA_ARGS__))

namespace probeline {

/// Runs a rapidcheck property from a fixed seed, so that a failure is the same on every machine.
inline void expect_property(const std::function<void()>& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = 500;
  const auto result = rc::detail::checkTestable([&] { property(); }, rc::detail::TestMetadata(), parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

// Inside a property, these draw values that shrink when it fails.

/// From `low` to `high`, inclusive.
inline std::uint64_t any_number(std::uint64_t low, std::uint64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

inline bool any_flag() { return any_number(0, 1) == 1; }

inline std::string any_text(std::string_view alphabet, std::size_t shortest, std::size_t longest) {
  std::string text(any_number(shortest, longest), ' ');
  for (char& c : text) c = alphabet[any_number(0, alphabet.size() - 1)];
  return text;
}

inline std::string any_identifier(std::size_t longest = 8) {
  const std::string first = any_text("abZ_", 1, 1);
  return first + any_text("abZ_09", 0, longest - 1);
}

}  // namespace probeline
