// The checker behind scripts/audit, scripts/compare-perf and scripts/cut-dumps, which run the outside readers for it.
#include <fmt/format.h>

#include <exception>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "commands.h"
#include "library_checks.h"
#include "readers.h"
#include "records.h"

namespace audit {
namespace {

constexpr const char* usage = R"(usage: audit digest SYMBOLS LINE_TABLES RANGE_LISTS UNITS
       audit addresses DIGEST
       audit check DIGEST CHAINS VMLINUX
       audit compare DIGEST ANSWERS
       audit dump DIGEST SYMBOL
       audit btf VMLINUX
       audit models VMLINUX
       audit readable VMLINUX SITES
       audit sources VMLINUX TREE EVERY
       audit near VMLINUX TREE NEAR_TREE EVERY
       audit accesses VMLINUX EVERY)";

std::ifstream open(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  return file;
}

void print_digest(std::ifstream symbols, std::ifstream line_tables, std::ifstream range_lists, std::ifstream units) {
  Facts facts;
  read_symbols(symbols, facts);
  read_units(units, range_lists, read_line_tables(line_tables, facts), facts);
  facts.finish();
  mark_rows_before_padding(facts);
  print_records(facts);
}

Facts load(const std::string& path) {
  std::ifstream digest = open(path);
  return read_records(digest);
}

bool run(const std::vector<std::string>& words) {
  const auto is = [&](std::string_view command, std::size_t operands) {
    return words.size() == operands + 1 && words[0] == command;
  };
  if (is("check", 3)) {
    std::ifstream chains = open(words[2]);
    return check(load(words[1]), chains, words[3]);
  }
  if (is("compare", 2)) {
    std::ifstream answers = open(words[2]);
    return compare(load(words[1]), answers);
  }
  if (is("btf", 1)) return probeline::checks::compare_btf(words[1]);
  if (is("models", 1)) return probeline::checks::time_models(words[1]);
  if (is("readable", 2)) return probeline::checks::count_readable(words[1], std::stoul(words[2]));
  if (is("sources", 3)) return probeline::checks::check_sources(words[1], words[2], std::stoul(words[3]));
  if (is("near", 4)) return probeline::checks::check_near_sources(words[1], words[2], words[3], std::stoul(words[4]));
  if (is("digest", 4)) {
    print_digest(open(words[1]), open(words[2]), open(words[3]), open(words[4]));
  } else if (is("addresses", 1)) {
    for (const Address address : load(words[1]).statement_addresses()) fmt::print("{:#x}\n", address);
  } else if (is("accesses", 2)) {
    probeline::checks::print_accesses(words[1], std::stoul(words[2]));
  } else if (is("dump", 2)) {
    print_dump(load(words[1]), words[2]);
  } else {
    throw std::runtime_error(usage);
  }
  return true;
}

}  // namespace
}  // namespace audit

int main(int argc, char** argv) {
  try {
    return audit::run({argv + 1, argv + argc}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputc('\n', stderr);
    return 2;
  }
}
