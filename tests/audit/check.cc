#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "chains.h"
#include "commands.h"
#include "probeline/point.h"
#include "rules.h"
#include "tally.h"
#include "text.h"

namespace audit {
namespace {

using probeline::Frame;
using probeline::Point;

constexpr std::size_t failures_shown = 20;
constexpr double least_percent_with_line = 99;

constexpr const char* negative_line = "negative line";
constexpr const char* line_outside = "line outside its function";
constexpr const char* no_way_back = "point does not resolve back";
constexpr const char* stray_site = "point resolves to a site that is not its own";
constexpr const char* other_point = "point is not the one that the rules give";
constexpr const char* event_ignored = "event name does not pick its line (rule a)";
constexpr const char* other_frames = "frames are not llvm-symbolizer's";

std::string describe(const std::vector<Frame>& frames) {
  std::string text;
  for (const Frame& frame : frames) {
    text += fmt::format("[{} {}:{}{}]", frame.function, frame.file, frame.line, frame.inlined ? " inlined" : "");
  }
  return text;
}

bool has(const auto& items, const auto& item) { return std::find(items.begin(), items.end(), item) != items.end(); }

probeline::Options options_for(const std::string& vmlinux) {
  probeline::Options options;
  options.vmlinux = vmlinux;
  return options;
}

class Audit {
 public:
  Audit(const Facts& facts, const std::string& vmlinux) : facts_(facts), session_(options_for(vmlinux)) {
    for (const char* failure :
         {negative_line, line_outside, no_way_back, stray_site, other_point, event_ignored, other_frames}) {
      failures_.expect(failure);
    }
  }

  void visit(Address address, std::vector<Frame> chain) {
    const Expected expected = expected_point(facts_, address);
    const auto point = probeline::point_at(session_, {}, {address});
    const std::string text = point ? to_string(*point) : point.error().message;
    const Body* body = facts_.body_holding(address);
    const bool in_function = body != nullptr && !expected.texts.empty();
    rules_.add(expected.texts.empty() ? "under no symbol with a size" : fmt::format("rule {}", expected.rule));
    kinds_.add(point ? kind_name(point->kind) : "none");
    in_functions_ += in_function ? 1 : 0;
    with_line_ += in_function && point && point->kind != Point::Kind::bytes ? 1 : 0;

    if (expected.texts.empty()) {
      // A label without a size may or may not be taken to hold the code behind it, but a dead function has no point.
      const bool is_dead = body != nullptr && body->front().function->declared.number != 0;
      if (point ? is_dead : point.error().code != ENOENT) fail(other_point, address, text, "ENOENT");
    } else if (!has(expected.texts, text)) {
      fail(other_point, address, text, fmt::format("{} by rule {}", expected.texts.front(), expected.rule));
    } else if (expected.rule == 'e' && text != expected.texts.front()) {
      leeway_.add("rule e: an instance that is not the nearest by its ranges and entry",
                  fmt::format("{:#x}: {} for {}", address, text, expected.texts.front()));
    }
    if (!point) return;
    check_line(address, *point, text);
    check_way_back(address, *point, text);
    // llvm-symbolizer knows nothing of the padding ahead of an entry, and lends a trailing row to the next function.
    if (in_function && holds(body->front(), address) && facts_.rows_at(address).back().kind != Row::Kind::trailing) {
      check_event_name(address, *body);
      check_frames(address, *body, std::move(chain));
    }
  }

  [[nodiscard]] bool report() const {
    const double percent = 100.0 * static_cast<double>(with_line_) / static_cast<double>(in_functions_);
    fmt::print("{} statement addresses, {} distinct points\n", rules_.total(), sites_.size());
    fmt::print("{} inside functions, of which {:.3f}% get a line\n", in_functions_, percent);
    rules_.print("Expected:");
    kinds_.print("Points given:");
    if (leeway_.total() != 0) leeway_.print("Allowed, since the rules leave it open:");
    failures_.print("Failures:");
    const bool passed = failures_.total() == 0 && percent >= least_percent_with_line;
    fmt::print("{}\n", passed ? "audit passed" : "audit FAILED");
    return passed;
  }

 private:
  static const char* kind_name(Point::Kind kind) {
    if (kind == Point::Kind::entry) return "func@file";
    if (kind == Point::Kind::line) return "func:+n@file";
    return kind == Point::Kind::file_line ? "@file:line" : "symbol+bytes";
  }

  void fail(const char* failure, Address address, std::string_view got, std::string_view expected) {
    failures_.add(failure, fmt::format("{:#x}: got {}, expected {}", address, got, expected));
  }

  void check_line(Address address, const Point& point, const std::string& text) {
    if (point.kind != Point::Kind::line) return;
    // The offset is unsigned, so a line above the declaration would show as a huge one.
    if (contains(text, ":-") || point.line_offset >= point.line) fail(negative_line, address, text, "a later line");
    const auto owners = facts_.owners({point.file, point.line});
    if (std::none_of(owners.begin(), owners.end(), [&](const Function* owner) {
          return line_text(*owner, {point.file, point.line}) == text;
        })) {
      fail(line_outside, address, text, owners.empty() ? "no function" : owners.front()->name);
    }
  }

  void check_way_back(Address address, const Point& point, const std::string& text) {
    auto [known, is_new] = sites_.try_emplace(text);
    std::vector<Address>& sites = known->second;
    if (is_new) {
      const auto found = probeline::find_sites(session_, {}, text);
      if (!found) return fail(no_way_back, address, found.error().message, text);
      for (const probeline::Site& site : *found) sites.push_back(site.address.value);
      for (const Address site : sites) {
        if (is_stray(site, point)) fail(stray_site, site, "a site of " + text, "none");
      }
    }
    const Symbol* symbol = facts_.symbol_holding(address);
    const Address site = point.kind == Point::Kind::entry && symbol != nullptr ? symbol->address : address;
    if (!std::binary_search(sites.begin(), sites.end(), site)) {
      fail(no_way_back, address, fmt::format("{} other sites", sites.size()), text);
    }
  }

  [[nodiscard]] bool is_stray(Address site, const Point& point) const {
    const Symbol* symbol = facts_.symbol_holding(site);
    const Body* body = facts_.body_holding(site);
    // Without a body, the site is in a unit outside the sample, or in assembly that only has labels.
    if (body == nullptr || point.kind == Point::Kind::bytes) return false;
    if (symbol == nullptr) return body->front().function->declared.number != 0;
    if (point.kind == Point::Kind::file_line) return !starts_line(facts_, site, {point.file, point.line});
    // A file can define one name twice, on the two sides of an #if, and the spec then means both.
    if (point.kind == Point::Kind::line) {
      return std::none_of(body->begin(), body->end(), [&](const Scope& scope) {
        const Line declared = scope.function->declared;
        return scope.function->name == point.function && declared.file == point.file &&
               starts_line(facts_, site, {point.file, declared.number + point.line_offset});
      });
    }
    if (site == symbol->address && !is_piece(*symbol)) return false;
    return std::none_of(body->begin() + 1, body->end(), [&](const Scope& scope) {
      return scope.entry == site && scope.function->name == point.function && !is_piece(scope);
    });
  }

  /// Asks for the first row of the chain, which rule d passes over wherever an address has several.
  void check_event_name(Address address, const Body& body) {
    for (const Scope* scope : scope_chain(body, address)) {
      const Function& function = *scope->function;
      for (const Row& row : facts_.rows_at(address)) {
        if (row.kind != Row::Kind::statement || !facts_.owns(&function, row.line) || row.line == function.declared) {
          continue;
        }
        const std::string event = fmt::format("{}_L{}", function.name, row.line.number - function.declared.number);
        const auto point = probeline::point_at(session_, {}, {address}, event);
        const std::string text = point ? to_string(*point) : point.error().message;
        if (text != line_text(function, row.line)) fail(event_ignored, address, text, line_text(function, row.line));
        return;
      }
    }
  }

  void check_frames(Address address, const Body& body, std::vector<Frame> expected) {
    const auto frames = probeline::frames_at(session_, {}, {address});
    if (!frames) return fail(other_frames, address, frames.error().message, describe(expected));
    // llvm-symbolizer gives the innermost frame the last row, whoever owns it.
    const Function* innermost = scope_chain(body, address).back()->function;
    for (const Row& row : facts_.rows_at(address)) {
      if (row.kind == Row::Kind::trailing || !facts_.owns(innermost, row.line)) continue;
      expected.front().file = row.line.file;
      expected.front().line = static_cast<std::uint32_t>(row.line.number);
    }
    // Assembly has a function for each alias, and any of them is right. So is a function inside another.
    const Symbol* symbol = facts_.symbol_holding(address);
    if (innermost->declared.number == 0 && !frames->empty() &&
        (has(facts_.names_at(body.front().entry), frames->front().function) ||
         (symbol != nullptr && symbol->name == frames->front().function)))
      expected.front().function = frames->front().function;
    if (*frames != expected) fail(other_frames, address, describe(*frames), describe(expected));
  }

  const Facts& facts_;
  probeline::Session session_;
  std::unordered_map<std::string, std::vector<Address>> sites_;
  Tally rules_;
  Tally kinds_;
  Tally leeway_{1};
  Tally failures_{failures_shown};
  std::size_t in_functions_ = 0;
  std::size_t with_line_ = 0;
};

}  // namespace

bool check(const Facts& facts, std::istream& chains, const std::string& vmlinux) {
  Audit audit(facts, vmlinux);
  for (const Address address : facts.statement_addresses()) audit.visit(address, read_chain(chains, address));
  return audit.report();
}

}  // namespace audit
