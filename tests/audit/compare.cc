#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "commands.h"
#include "differences.h"
#include "sites.h"
#include "tally.h"
#include "text.h"

namespace audit {
namespace {

using Addresses = std::set<Address>;

/// perf writes `symbol+N` even where several symbols have the name, so a location is `ADDRESS,ADDRESS...+N`. It is
/// taken to mean a site that the rules give too, else an address that a class explains.
Addresses perf_addresses(const Facts& facts, const Spec& spec, std::string_view locations, const Addresses& expected) {
  Addresses addresses;
  const auto likelihood = [&](Address address) {
    if (addresses.contains(address)) return 0;
    if (expected.contains(address)) return 3;
    return class_of({facts, spec, {address}, expected, address}).empty() ? 1 : 2;
  };
  while (!locations.empty()) {
    const std::string_view location = take_word(locations);
    std::vector<Address> meanings;
    for (std::string_view symbols = location; !symbols.empty(); symbols = after(symbols, ",")) {
      meanings.push_back(number(symbols) + number(after(location, "+")));
    }
    addresses.insert(*std::max_element(meanings.begin(), meanings.end(),
                                       [&](Address a, Address b) { return likelihood(a) < likelihood(b); }));
  }
  return addresses;
}

std::vector<Address> in_only_one(const Addresses& a, const Addresses& b) {
  std::vector<Address> addresses;
  std::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(addresses));
  return addresses;
}

std::string describe(const Facts& facts, std::string_view spec, Address address, std::string_view source) {
  const Symbol* symbol = facts.symbol_holding(address);
  const std::string place =
      symbol == nullptr ? "no symbol" : fmt::format("{}+{}", symbol->name, address - symbol->address);
  return fmt::format("{}: only {} {:#x} ({})", spec, source, address, place);
}

}  // namespace

bool compare(const Facts& facts, std::istream& answers) {
  constexpr const char* against_rules = "probe's sites are not those that the rules give";
  constexpr const char* left_over = "differences in no class";
  Tally specs;
  Tally classes(1);
  Tally failures(20);
  failures.expect(against_rules);
  failures.expect(left_over);

  for (std::string line; std::getline(answers, line);) {
    std::string_view perf_words = before(line, " =");
    const std::string_view text = take_word(perf_words);
    const Spec spec = parse_spec(text);
    const Addresses expected = expected_sites(facts, spec);
    const Addresses perfs = perf_addresses(facts, spec, perf_words, expected);
    Addresses ours;
    for (std::string_view words = after(line, " ="); !words.empty();) ours.insert(number(take_word(words)));

    // Without this, a class could excuse a wrong answer of ours.
    if (const auto wrong = in_only_one(ours, expected); !wrong.empty()) {
      failures.add(against_rules,
                   describe(facts, text, wrong[0], ours.contains(wrong[0]) ? "probe gives" : "the rules give"));
    }
    std::map<std::string_view, Address> found;
    for (const Address address : in_only_one(perfs, ours))
      found.emplace(class_of({facts, spec, perfs, ours, address}), address);
    for (const auto& [name, address] : found) {
      const std::string example = describe(facts, text, address, ours.contains(address) ? "probe gives" : "perf gives");
      if (name.empty()) {
        failures.add(left_over, example);
      } else {
        classes.add(std::string(name), example);
      }
    }
    specs.add(found.empty() ? "same addresses" : "different addresses");
  }

  specs.print(fmt::format("{} specs that perf accepts:", specs.total()));
  classes.print("Specs with a difference of each class:");
  failures.print("Failures:");
  const bool passed = specs.total() != 0 && failures.total() == 0;
  fmt::print("{}\n", passed ? "comparison passed" : "comparison FAILED");
  return passed;
}

}  // namespace audit
