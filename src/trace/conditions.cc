#include "trace/conditions.h"

#include "base/errno_names.h"

namespace probeline {
namespace {

using namespace bpf;
using Shape = Reading::Shape;

constexpr std::size_t comm_size = 16;
constexpr std::size_t longest_literal = 134;

void emit_text_test(Assembler& program, const StackSlot& read, std::string_view text, Label otherwise) {
  for (std::size_t at = 0; at <= text.size(); ++at) {
    program.load(r0, frame, read + static_cast<std::int64_t>(at), BPF_B);
    program.jump_if(BPF_JNE, r0, at < text.size() ? static_cast<unsigned char>(text[at]) : 0, otherwise);
  }
}

/// One side of a comparison.
struct Side {
  enum class Source { reading, pid, tid, cpu };
  Source source = Source::reading;
  Reading reading;

  bool is_signed() const { return reading.shape == Shape::signed_integer || reading.type.is_signed(); }
};

/// `retval < 0` without a type would never hold.
bool tests_sign(Relation relation, const Side& value, const Side& other) {
  return value.reading.is_untyped && other.reading.expression && constant_in(other.reading.expression) == 0U &&
         relation >= Relation::less && relation <= Relation::greater_or_equal;
}

/// Code for an `int` leaves the upper half of its register at zero, so its errors lie just below 2^32.
Expression with_errors_widened(const Expression& value) {
  const Expression is_error =
      combine(Operation::equal, combine(Operation::shift_right, value, constant(12)), constant(0xfffff));
  return combine(Operation::subtract, value, combine(Operation::shift_left, is_error, constant(32)));
}

class Comparison {
 public:
  Comparison(SiteProgram& program, const TermReader& read) : program_(program), read_(read) {}

  Result<void> emit(const Condition& comparison, Label otherwise) {
    const bool has_string = comparison.left.kind == Term::Kind::string || comparison.right.kind == Term::Kind::string;
    if (has_string) return emit_strings(comparison, otherwise);
    auto left = side_of(comparison.left);
    const Side right = TRY(side_of(comparison.right, left ? left->reading.type : Type()));
    if (!left) left = TRY(side_of(comparison.left, right.reading.type));
    for (const Side* side : std::initializer_list<const Side*>{&*left, &right}) {
      const Shape shape = side->reading.shape;
      if (side->source == Side::Source::reading && (!side->reading.expression || shape == Shape::floating))
        return fail(ErrorKind::invalid,
                    "Only integers, pointers and strings in quotes can be compared, which {} is not.",
                    side->reading.name);
    }
    if (left->reading.shape == Shape::text && right.reading.shape == Shape::text)
      return fail(ErrorKind::invalid,
                  "A string can be compared with one in quotes only. For the pointers, cast them with :x.");
    // An unsigned variable beside a negative number is meant as the kernel means it: as an error code of its width.
    const bool is_negative = comparison.left.is_negative || comparison.right.is_negative ||
                             tests_sign(comparison.relation, *left, right) ||
                             tests_sign(comparison.relation, right, *left);
    evaluate(right, is_negative, otherwise);
    program_.move(saved, r0);
    evaluate(*left, is_negative, otherwise);
    program_.move(r1, saved);
    const auto fits_signed = [](const Side& side) { return side.is_signed() || side.reading.size < 8; };
    emit_relation(program_, comparison.relation, is_negative || (fits_signed(*left) && fits_signed(right)), otherwise);
    return {};
  }

 private:
  static Side number(std::uint64_t value) {
    return {.reading = {.shape = Shape::signed_integer, .expression = constant(value), .size = 8}};
  }

  Result<Side> side_of(const Term& term, const Type& other_type = {}) {
    if (term.kind == Term::Kind::number) return number(term.number);
    const std::string& name = term.argument.expression;
    for (const auto& [enumerator, value] : other_type.enumerators()) {
      if (enumerator == name) return number(value);
    }
    auto reading = read_(term.argument);
    if (reading) {
      reading->name = name;
      if (const auto usable = availability(*reading).and_then([&] { return program_.check(reading->expression); });
          !usable)
        return fail(ErrorKind::no_data, "{} is unavailable: {}.", name, usable.error());
      return Side{.reading = std::move(*reading)};
    }
    if (name == "pid" || name == "tid" || name == "cpu")
      return Side{name == "pid" ? Side::Source::pid : name == "tid" ? Side::Source::tid : Side::Source::cpu};
    if (name == "comm" || name == "$comm") return Side{.reading = {.name = name, .shape = Shape::comm}};
    if (errno_by_name(name)) return fail(ErrorKind::invalid, "The kernel's errors are negative: write -{}.", name);
    return fail(reading.error());
  }

  void evaluate(const Side& side, bool as_signed, Label on_fault) {
    if (side.source == Side::Source::cpu) return program_.call(BPF_FUNC_get_smp_processor_id);
    if (side.source != Side::Source::reading)
      return program_.load(r0, frame, side.source == Side::Source::pid ? program_.pid_slot() : program_.tid_slot(),
                           BPF_W);
    const Reading& reading = side.reading;
    if (as_signed && reading.is_untyped) return program_.evaluate(with_errors_widened(reading.expression), on_fault);
    program_.evaluate(as_signed && reading.size == 4 && reading.shape != Shape::text
                          ? extract(reading.expression, 0, 32, true)
                          : reading.expression,
                      on_fault);
  }

  /// To compare a pointer with a string says that it is one, unless it is known to be a buffer.
  Result<Reading> text_of_term(Term term) {
    const auto plain = term.argument.type.empty() ? side_of(term) : fail(Error());
    if (plain && is_output(plain->reading))
      return fail(ErrorKind::invalid,
                  "{0} is a buffer that the call fills. To compare what is in it now, write {0}:string.",
                  term.argument.expression);
    if (plain && plain->reading.shape == Shape::text) {
      TRY(program_.check(plain->reading.extent.length));
      return plain->reading;
    }
    term.argument.type = "string";
    return TRY(side_of(term)).reading;
  }

  void emit_counted_test(const Reading& reading, std::string_view literal, Label differs, Label on_fault) {
    const bool is_string = reading.extent.kind == Extent::Kind::string;
    const auto size = static_cast<std::int32_t>(literal.size());
    const StackSlot text = program_.reserve(literal.size() + 2);
    for (std::int64_t at = 0; at < size + 2; at += 8) program_.store_number(frame, text + at, 0);
    program_.evaluate(reading.extent.length, on_fault);
    program_.jump_if(BPF_JSLT, r0, 0, on_fault);
    program_.jump_if(is_string ? BPF_JLT : BPF_JNE, r0, size, differs);
    program_.move(saved, r0);
    program_.evaluate(reading.expression, on_fault);
    // A string may end before its length does, which takes one more character to see.
    const Label has_count = program_.label();
    program_.set(r2, literal.size());
    program_.jump_if(BPF_JEQ, saved, size, has_count);
    program_.set(r2, literal.size() + 1);
    program_.place(has_count);
    program_.read_counted(frame, text, is_string, on_fault);
    emit_text_test(program_, text, literal, differs);
  }

  Result<void> emit_strings(const Condition& comparison, Label otherwise) {
    const bool is_left_literal = comparison.left.kind == Term::Kind::string;
    const std::string& literal = (is_left_literal ? comparison.left : comparison.right).string;
    Term variable = is_left_literal ? comparison.right : comparison.left;
    if (variable.kind != Term::Kind::argument ||
        (comparison.relation != Relation::equal && comparison.relation != Relation::not_equal))
      return fail(ErrorKind::invalid, "A string in quotes can be compared with a variable only, by == or !=.");
    if (literal.size() > longest_literal)
      return fail(ErrorKind::invalid, "A string in a condition can have {} characters.", longest_literal);
    const Reading reading = TRY(text_of_term(variable));
    const Label differs = comparison.relation == Relation::equal ? otherwise : program_.label();
    if (reading.shape == Shape::comm) {
      emit_comm_test(program_, literal, differs);
    } else if (reading.shape == Shape::text && reading.extent.length) {
      emit_counted_test(reading, literal, differs, otherwise);
    } else if (reading.shape == Shape::text) {
      program_.evaluate(reading.expression, otherwise);
      const std::size_t room = std::min<std::size_t>(literal.size() + 1, reading.is_bounded ? reading.size : SIZE_MAX);
      const StackSlot text = program_.reserve(literal.size() + 2);
      for (std::int64_t at = 0; at < std::ssize(literal) + 2; at += 8) program_.store_number(frame, text + at, 0);
      program_.read_text(frame, text, static_cast<std::uint32_t>(room + 1), otherwise);
      emit_text_test(program_, text, literal, differs);
    } else {
      return fail(ErrorKind::invalid, "{} is no string.", variable.argument.expression);
    }
    if (comparison.relation == Relation::equal) return {};
    program_.jump(otherwise);
    program_.place(differs);
    return {};
  }

  SiteProgram& program_;
  const TermReader& read_;
};

}  // namespace

void emit_relation(Assembler& program, Relation relation, bool is_signed, Label otherwise) {
  // By Relation, for unsigned and for signed numbers.
  constexpr std::array<std::array<std::uint8_t, 2>, 7> tests{{{BPF_JEQ, BPF_JEQ},
                                                              {BPF_JNE, BPF_JNE},
                                                              {BPF_JLT, BPF_JSLT},
                                                              {BPF_JLE, BPF_JSLE},
                                                              {BPF_JGT, BPF_JSGT},
                                                              {BPF_JGE, BPF_JSGE},
                                                              {BPF_JSET, BPF_JSET}}};
  const Label holds = program.label();
  program.jump_if_register(tests.at(static_cast<std::size_t>(relation)).at(is_signed ? 1 : 0), r0, r1, holds);
  program.jump(otherwise);
  program.place(holds);
}

void emit_comm_test(Assembler& program, std::string_view comm, Label otherwise) {
  const StackSlot text = program.reserve(comm_size);
  program.point(r1, frame, text);
  program.set(r2, comm_size);
  program.call(BPF_FUNC_get_current_comm);
  emit_text_test(program, text, comm.substr(0, comm_size - 1), otherwise);
}

Result<void> emit_condition(SiteProgram& program, const Condition& condition, const TermReader& read, Label otherwise) {
  if (condition.kind == Condition::Kind::comparison) return Comparison(program, read).emit(condition, otherwise);
  const Label holds = program.label();
  for (const Condition& part : condition.parts) {
    const Label next = condition.kind == Condition::Kind::all        ? otherwise
                       : condition.kind == Condition::Kind::negation ? holds
                                                                     : program.label();
    TRY(emit_condition(program, part, read, next));
    if (condition.kind != Condition::Kind::any) continue;
    program.jump(holds);
    program.place(next);
  }
  if (condition.kind != Condition::Kind::all) program.jump(otherwise);
  program.place(holds);
  return {};
}

}  // namespace probeline
