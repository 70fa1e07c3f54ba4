#include "c/syntax.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace probeline {
namespace {

using Trees = std::initializer_list<std::pair<const char*, const char*>>;

std::string tree_of(const Syntax& syntax) {
  using enum Syntax::Kind;
  const std::map<Syntax::Kind, std::string> marks = {{index, "[]"},   {call, "call:"},       {size_of, "sizeof:"},
                                                     {opaque, "???"}, {declarations, "let"}, {container, "in:"}};
  std::string text = (marks.contains(syntax.kind) ? marks.at(syntax.kind) : "") + syntax.text;
  if (syntax.kind == number) text = std::to_string(syntax.number);
  if (syntax.kind == cast || syntax.kind == size_of) text += std::string(syntax.number, '*');
  for (const Syntax& operand : syntax.operands) text += " " + tree_of(operand);
  return syntax.operands.empty() ? text : "(" + text + ")";
}

void expect_trees(Trees trees) {
  for (const auto& [text, tree] : trees) EXPECT_EQ(tree_of(parse_statement(tokens_of_text(text))), tree) << text;
}

TEST(Syntax, OperatorsBindAsInC) {
  expect_trees({{"a || b && c | d ^ e & f == g < h << i + j * k",
                 "(|| a (&& b (| c (^ d (& e (== f (< g (<< h (+ i (* j k))))))))))"},
                {"a - b - c", "(- (- a b) c)"},
                {"a = b += c, d", "(, (= a (+= b c)) d)"},
                {"a ? b, c : d ? e : f", "(? a (, b c) (? d e f))"},
                {"x = a ?: -b", "(= x (? a (- b)))"},
                {"!*p++ + --q->n", "(+ (! (* (++ p))) (-- (n q)))"},
                {"f() + g(a, (b, c))", "(+ call:f (call:g a (, b c)))"},
                {"f->op->read(f, 1)", "(call: (read (op f)) f 1)"},
                {"(*f)(x)", "(call: (* f) x)"}});
}

TEST(Syntax, Literals) {
  expect_trees({{R"(f('a', '\n', '\0', '\x1b', '\'', 0x10UL, 010))", "(call:f 97 10 0 27 39 16 8)"},
                {R"(f(KERN_ERR "a, (" "b", 1.5, '\377'))", R"((call:f KERN_ERR "a, (" "b" ??? ???))"}});
}

TEST(Syntax, Types) {
  expect_trees({{"(__force const char __user *)p + 1", "(+ (char* p) 1)"},
                {"(__force fmode_t)~a", "(fmode_t (~ a))"},
                {"(typeof(*x) *)&y", "(typeof* (& y))"},
                {"(a) & b", "(& a b)"},
                {"(__u32) & b", "(__u32 (& b))"},
                {"(a * b) - c", "(- (* a b) c)"},
                {"(void (*)(int))f", "(??? f)"},
                {"sizeof(struct a *) * sizeof(*p) - sizeof x", "(- (* sizeof:struct a* (sizeof: (* p))) (sizeof: x))"},
                {"container_of(p, typeof(*q), a.b[1])", "(in:typeof p ([] (b (a 0)) 1))"}});
}

TEST(Syntax, OnlyWhatIsNotModelledIsOpaque) {
  expect_trees({{"f(struct file, a) + 1", "(+ (call:f (??? struct file) a) 1)"},
                {"x = ({ g(); y; })", "(= x (??? (??? call:g y)))"},
                {"x = (struct a){ 1 }", "(= x (??? (??? 1)))"},
                {"asm(\"nop\")", "(??? (call:asm \"nop\"))"},
                {"", "???"}});
}

TEST(Syntax, Statements) {
  expect_trees({{"return a + 1;", "(+ a 1)"},
                {"return;", "???"},
                {"i++, j--)", "(, (++ i) (-- j))"},
                {"*p = 1;", "(= (* p) 1)"},
                {"unsigned long a = f(1, 2), *b, c[N] = { 0 };", "(let (a (call:f 1 2)) b (c (??? 0)))"},
                {"struct a *p __free(kfree) = NULL;", "(let (p NULL))"},
                {"int __ret __maybe_unused = 1;", "(let (__ret 1))"},
                {"const char __user *const name;", "(let name)"},
                {"u8 __aligned(8) key[4] __nonstring;", "(let key)"},
                {"typeof(*p) x = *p;", "(let (x (* p)))"},
                {"ssize_t (*read)(struct file *f, int n) = g;", "(let (read g))"},
                {"struct { int a; } s;", "(let s)"},
                {"static int once = 1;", "(let once)"}});
}

TEST(Syntax, ANodeKnowsItsTokens) {
  const std::vector<Token> tokens = tokens_of_text("return ((a) + f(b)) /* c */ &&\n !(d[1]);");
  std::vector<std::string> parts;
  parse_statement(tokens).for_each([&](const Syntax& part) { parts.push_back(spelling(part.in(tokens))); });
  EXPECT_EQ(parts, (std::vector<std::string>{"((a) + f(b)) && !(d[1])", "(a) + f(b)", "a", "f(b)", "b", "!(d[1])",
                                             "d[1]", "d", "1"}));
}

TEST(Syntax, NoTextMakesATreeTooHighToWalk) {
  for (const std::string_view piece : {"(", "-", "a+", "a=", "a?", "a.", "f(", "{", "(int)", "sizeof "}) {
    std::string text;
    for (int count = 0; count < 20000; ++count) text += piece;
    std::optional<SyntaxError> error;
    int nodes = 0;
    parse_expression(tokens_of_text(text), &error).for_each([&](const Syntax&) { ++nodes; });
    EXPECT_TRUE(error) << piece;
    EXPECT_LT(nodes, 2100) << piece;
  }
}

}  // namespace
}  // namespace probeline
