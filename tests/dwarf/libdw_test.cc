// Our scanner and line-table decoder against libdw, on what real compilers write. Each side lists its facts as text.
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gtest/gtest.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "dwarf/line_table.h"
#include "dwarf/unit_scan.h"
#include "support/scratch.h"

namespace probeline {
namespace {

using Facts = std::vector<std::string>;

void expect_same(const Facts& ours, const Facts& libdws) {
  const auto [our, their] = std::ranges::mismatch(ours, libdws);
  EXPECT_EQ(our == ours.end() ? "the end" : *our, their == libdws.end() ? "the end" : *their)
      << "fact " << our - ours.begin();
}

Facts sorted(Facts facts) {
  std::ranges::sort(facts);
  return facts;
}

std::string place_text(std::string_view path, std::uint64_t line) {
  return fmt::format("{}:{}", base_name(path), line);
}

std::string row_text(std::uint64_t address, const std::string& place, bool is_statement, bool ends_prologue) {
  return fmt::format("{:016x} {}{}{}", address, place, is_statement ? " statement" : "", ends_prologue ? " body" : "");
}

/// libdw marks the last of its sorted rows as an end, even if that is a row which shares the end's address.
Facts without_last_address(Facts rows) {
  rows = sorted(std::move(rows));
  const std::string last = rows.empty() ? "" : std::string(before_any(rows.back(), " "));
  std::erase_if(rows, [&](const std::string& row) { return row.starts_with(last); });
  return rows;
}

std::string scope_text(std::uint64_t die, std::uint64_t parent, std::string_view name, std::uint64_t declared,
                       const std::string& call, std::span<const Range> ranges) {
  std::string text = fmt::format("{:#x} in {:#x}: {} of line {}, called at {}", die, parent, name, declared, call);
  for (const Range& range : ranges) text += fmt::format(" {:#x}-{:#x}", range.low.value, range.high.value);
  return text;
}

Facts our_rows(const DwarfFile& file, std::uint64_t offset) {
  const UnitReader unit = UnitReader::open(file, offset, UnitReader::Extent::root_only).value();
  const LineTable table = LineTable::open(unit).value();
  Facts rows;
  EXPECT_TRUE(table.read_rows([&](std::span<Row> sequence) {
    for (const Row& row : sequence) {
      const std::string place = row.ends_sequence != 0 ? "end" : place_text(table.files().at(row.file).name, row.line);
      rows.push_back(row_text(row.address.value, place, row.is_statement != 0, row.ends_prologue != 0));
    }
  }));
  return rows;
}

Facts libdw_rows(Dwarf_Die unit) {
  Dwarf_Lines* lines = nullptr;
  std::size_t count = 0;
  dwarf_getsrclines(&unit, &lines, &count);
  Facts rows;
  for (std::size_t index = 0; index < count; ++index) {
    Dwarf_Line* line = dwarf_onesrcline(lines, index);
    const auto get = [line]<class T>(int (*getter)(Dwarf_Line*, T*)) {
      T value{};
      getter(line, &value);
      return value;
    };
    const std::string place = get(dwarf_lineendsequence) ? "end"
                                                         : place_text(dwarf_linesrc(line, nullptr, nullptr),
                                                                      static_cast<unsigned>(get(dwarf_lineno)));
    rows.push_back(row_text(get(dwarf_lineaddr), place, get(dwarf_linebeginstatement), get(dwarf_lineprologueend)));
  }
  return rows;
}

Facts our_scopes(const Unit& unit) {
  Facts scopes;
  for (std::uint32_t index = 0; index < unit.scopes.size(); ++index) {
    const Scope& scope = unit.scopes[index];
    const Function& function = unit.function_of(index);
    scopes.push_back(scope_text(scope.die, unit.scopes[scope.parent].die, unit.text(function.name),
                                function.declaration.line, place_text(unit.path(scope.call.file), scope.call.line),
                                unit.ranges_of(index)));
  }
  return scopes;
}

/// Every function with code, and the instances inside it.
class LibdwScopes {
 public:
  explicit LibdwScopes(Dwarf_Die unit) {
    dwarf_getsrcfiles(&unit, &files_, nullptr);
    visit_children(unit, 0);
  }

  Facts facts;
  Facts names;

 private:
  static Dwarf_Word number(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr_integrate(&die, name, &attribute), &value);
    return value;
  }

  static std::vector<Range> ranges_of(Dwarf_Die& die) {
    std::vector<Range> ranges;
    Dwarf_Addr base = 0;
    Range range;
    for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &range.low.value, &range.high.value)) > 0;) {
      if (!range.empty()) ranges.push_back(range);
    }
    return ranges;
  }

  void visit_children(Dwarf_Die die, Dwarf_Off scope) {
    for (int more = dwarf_child(&die, &die); more == 0; more = dwarf_siblingof(&die, &die)) {
      const bool is_function = dwarf_tag(&die) == DW_TAG_subprogram;
      const bool is_instance = dwarf_tag(&die) == DW_TAG_inlined_subroutine && scope != 0;
      const std::vector<Range> ranges = ranges_of(die);
      // The linker leaves the duplicates of an inline function at address 0.
      if (is_instance || (is_function && !ranges.empty() && ranges.front().low.value != 0)) {
        add(die, is_instance ? scope : 0, ranges);
        visit_children(die, dwarf_dieoffset(&die));
      } else {
        visit_children(die, is_function ? 0 : scope);
      }
    }
  }

  void add(Dwarf_Die& die, Dwarf_Off parent, const std::vector<Range>& ranges) {
    const std::string name = dwarf_diename(&die) == nullptr ? "" : dwarf_diename(&die);
    const char* call_file = parent == 0 ? "" : dwarf_filesrc(files_, number(die, DW_AT_call_file), nullptr, nullptr);
    facts.push_back(scope_text(dwarf_dieoffset(&die), parent, name, number(die, DW_AT_decl_line),
                               place_text(call_file, number(die, DW_AT_call_line)), ranges));
    if (!ranges.empty()) names.emplace_back(search_key(name));
  }

  Dwarf_Files* files_ = nullptr;
};

void expect_agreement(const std::string& path) {
  const DwarfFile::Shared file = DwarfFile::load(ElfFile::open(path).value()).value();
  const Descriptor descriptor = open_file(path, O_RDONLY).value();
  const std::unique_ptr<Dwarf, ReleaseWith<dwarf_end>> dwarf(dwarf_begin(descriptor.get(), DWARF_C_READ));
  std::vector<std::uint64_t> offsets;
  std::size_t scope_count = 0;
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr; dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    const std::uint64_t offset = offsets.emplace_back(dwarf_dieoffset(&root) - dwarf_cuoffset(&root));
    SCOPED_TRACE(fmt::format("the unit at {:#x}", offset));
    expect_same(without_last_address(our_rows(*file, offset)), without_last_address(libdw_rows(root)));

    const LibdwScopes scopes(root);
    expect_same(sorted(our_scopes(scan_unit(*file, offset, "").value())), sorted(scopes.facts));
    scope_count += scopes.facts.size();

    Facts indexed;
    EXPECT_TRUE(scan_function_names(*file, offset, [&](std::string_view name) { indexed.emplace_back(name); }));
    for (const std::string& name : scopes.names) EXPECT_NE(std::ranges::find(indexed, name), indexed.end()) << name;
  }
  EXPECT_EQ(file->unit_offsets(), offsets);
  EXPECT_GE(scope_count, 7U);  // As many as the smallest fixture's source has.
}

class Compiled : public testing::TestWithParam<const char*> {};

TEST_P(Compiled, AgreesWithLibdw) {
  const Scratch scratch;
  const std::string program = scratch.path() + "/program";
  // NOLINTNEXTLINE(cert-env33-c): the compilers are the subject.
  ASSERT_EQ(std::system(fmt::format("cd testdata/debug && {} -o {}", GetParam(), program).c_str()), 0) << GetParam();
  expect_agreement(program);
}

INSTANTIATE_TEST_SUITE_P(Toolchains, Compiled,
                         testing::Values("gcc -O0 -gdwarf-2 ledger.c main.c",
                                         "gcc -O2 -gdwarf-4 -gz -ffunction-sections ledger.c main.c",
                                         "gcc -O2 -gdwarf-5 -gdwarf64 ledger.c main.c",
                                         "gcc -O2 -g -flto ledger.c main.c", "clang -O2 -gdwarf-3 ledger.c main.c",
                                         "aarch64-linux-gnu-gcc -O2 -g ledger.c main.c", "g++ -O2 -g sorting.cc",
                                         "clang++ -O2 -gdwarf-5 -ffunction-sections sorting.cc"));

// Thousands of units, with assembly, cold parts and nested functions.
TEST(DebiansLibc, AgreesWithLibdw) {
  const auto libc = ElfFile::open("/lib/x86_64-linux-gnu/libc.so.6");
  const std::string id = libc ? (*libc)->build_id().value() : "none";
  const std::string path = fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2));
  if (!is_regular_file(path)) GTEST_SKIP() << "libc6-dbg is not installed";
  expect_agreement(path);
}

TEST(SearchKey, IsTheBareName) {
  EXPECT_EQ(search_key("vfs_read"), "vfs_read");
  EXPECT_EQ(search_key("n::W<a::b>::f<char>(std::string)"), "f");
  EXPECT_EQ(search_key("(anonymous namespace)::f"), "f");
  EXPECT_EQ(search_key("n::operator<<"), search_key("operator()"));
  EXPECT_EQ(search_key("operator_new"), "operator_new");
}

}  // namespace
}  // namespace probeline
