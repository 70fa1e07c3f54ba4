// readelf's decoded table has only base names, so this follows the raw program, where each step prints its result.
#include <string>

#include "readers.h"
#include "text.h"

namespace audit {
namespace {

class LineTableReader {
 public:
  explicit LineTableReader(Facts& facts) : facts_(facts) {}

  void read(std::string_view text) {
    if (text.starts_with("  [0x")) {
      step(after(text, "]  "));
    } else if (text.starts_with("  DWARF Version:")) {
      first_entry_ = number(after(text, ":")) < 5 ? 1 : 0;
    } else if (text.starts_with(" The Directory Table")) {
      directories_.assign(first_entry_, ".");
      tables_.emplace_back(first_entry_);
      in_file_table_ = is_rust_ = false;
    } else if (text.starts_with(" The File Name Table")) {
      in_file_table_ = true;
    } else if (contains(text, "\t") && !text.starts_with("  Entry")) {
      add_path(text);
    }
  }

  std::vector<FileTable> take_tables() { return std::move(tables_); }

 private:
  struct Registers {
    Address address = 0;
    std::uint64_t file = 1;
    std::uint64_t line = 1;
    bool statement = true;
  };

  void add_path(std::string_view text) {
    const std::string name(after_last(after_last(text, "\t"), "): "));
    if (!in_file_table_) {
      directories_.push_back(name);
      return;
    }
    const std::string path = name.starts_with('/') ? name : directories_.at(number(after(text, "\t"))) + "/" + name;
    is_rust_ = is_rust_ || is_rust(name);
    tables_.back().push_back(facts_.keep(source_path(path)));
  }

  void step(std::string_view text) {
    if (text.starts_with("Special opcode")) {
      now_.address = number(after(text, " to "));
      now_.line = number(after_last(text, " to "));
      add_row();
    } else if (text.starts_with("Copy")) {
      add_row();
    } else if (text.starts_with("Advance PC")) {
      now_.address = number(after(text, " to "));
    } else if (text.starts_with("Advance Line")) {
      now_.line = number(after(text, " to "));
    } else if (text.starts_with("Set is_stmt")) {
      now_.statement = text.ends_with('1');
    } else if (text.starts_with("Set File Name")) {
      now_.file = number(after(text, "entry "));
    } else if (text.starts_with("Extended opcode 2:")) {
      // Setting the address resets the view number, which is how a function starts.
      now_.address = number(after(text, " to "));
      if (!facts_.symbols_at(now_.address).empty() || facts_.symbol_holding(now_.address) == nullptr) end_code();
    } else if (text.starts_with("Extended opcode 1:")) {
      end_code();
      now_ = {};
      sequence_start_ = facts_.rows.size();
    }
  }

  void add_row() {
    const bool discarded_by_linker = now_.address < facts_.symbols.front().address;
    if (discarded_by_linker || is_rust_) return;
    facts_.rows.push_back({now_.address,
                           {tables_.back().at(now_.file), now_.line},
                           now_.statement ? Row::Kind::statement : Row::Kind::plain});
  }

  /// The rows that are already at this address cover no instruction of the code that they describe.
  void end_code() {
    auto& rows = facts_.rows;
    for (auto index = rows.size(); index > sequence_start_ && rows[index - 1].address == now_.address; --index) {
      if (rows[index - 1].kind == Row::Kind::plain) {
        rows.erase(rows.begin() + static_cast<std::ptrdiff_t>(index - 1));
      } else {
        rows[index - 1].kind = Row::Kind::trailing;
      }
    }
  }

  Facts& facts_;
  std::vector<FileTable> tables_;
  std::vector<std::string> directories_;
  std::size_t first_entry_ = 0;
  bool in_file_table_ = false;
  bool is_rust_ = false;
  Registers now_;
  std::size_t sequence_start_ = 0;
};

}  // namespace

std::vector<FileTable> read_line_tables(std::istream& readelf, Facts& facts) {
  LineTableReader reader(facts);
  for (std::string line; std::getline(readelf, line);) reader.read(line);
  return reader.take_tables();
}

void mark_rows_before_padding(Facts& facts) {
  const auto is_code = [&](Address address) {
    const Body* body = facts.body_holding(address);
    return body != nullptr && body->front().function->declared.number != 0 && holds(body->front(), address);
  };
  for (Row& row : facts.rows) {
    // Assembly can start right behind a C function.
    const Body* body = facts.body_holding(row.address);
    const bool is_padding = body == nullptr || !holds(body->front(), row.address);
    if (row.kind == Row::Kind::statement && is_padding && is_code(row.address - 1)) row.kind = Row::Kind::trailing;
  }
}

}  // namespace audit
