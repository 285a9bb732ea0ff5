#include "language/preprocessor.hpp"

#include "expect_error.hpp"
#include "language/expression.hpp"
#include "property.hpp"
#include "scratch_folder.hpp"
#include "unit/repeated.hpp"

namespace stoker::language {
namespace {

Tokens preprocess(const std::string& text, const std::string& name = "a.cl") {
  return Preprocessor({}, Language::portable).run(text, name);
}

std::string joined(const Tokens& tokens) {
  std::string text;
  for (const Token& token : tokens) text += (text.empty() ? "" : " ") + token.text;
  return text;
}

std::string expanded(const std::string& text) { return joined(preprocess(text)); }

TEST(Lexer, KeepsNumbersAndOperatorsWhole) {
  EXPECT_EQ(expanded("0x1.0p-23f+1e-3 1.0h a<<=b>>c ...'\\''\"//\""),
            "0x1.0p-23f + 1e-3 1.0h a <<= b >> c ... '\\'' \"//\"");
}

TEST(Lexer, ReadsDigraphsAndTrigraphs) {
  EXPECT_EQ(expanded("%:define A(x) x%:%:1\nA(b)<:0:> <%%> ?"
                     "?<?"
                     "?> L'a'"),
            "b1 [ 0 ] { } { } L'a'");
}

TEST(Preprocessor, PushesAndPopsMacros) {
  EXPECT_EQ(expanded("#define A 1\n#pragma push_macro(\"A\")\n#pragma push_macro(\"B\")\n"
                     "#define A 2\n#define B 3\nA B\n"
                     "#pragma pop_macro(\"A\")\n#pragma pop_macro(\"B\")\nA B"),
            "2 3 1 B");
}

TEST(Preprocessor, AnswersTestsThatMacrosGive) {
  const ScratchFolder folder;
  folder.write("there.h", "");
  const Tokens tokens = preprocess(
      "#define ONE 1\n#define HAS_ONE defined(ONE)\n#define NAME \"there.h\"\n"
      "#if HAS_ONE && __has_include(NAME) && !__has_include(<absent.h>) && '\\xff' < "
      "0\nyes\n#endif",
      folder.path / "a.cl");
  EXPECT_EQ(joined(tokens), "yes");
}

TEST(Preprocessor, ExpandsAnArgumentOnceAndAcrossConditionals) {
  EXPECT_EQ(
      expanded("#define TWICE(x) x x\nTWICE(__COUNTER__) TWICE(\n#if 0\na\n#else\nb\n#endif\n)"),
      "0 0 b b");
}

TEST(Preprocessor, KeepsOptionsOnlyWithArguments) {
  EXPECT_EQ(expanded("#define F(a, ...) f(a __VA_OPT__(, (0), ) __VA_ARGS__)\nF(1) F(1, 2)"),
            "f ( 1 ) f ( 1 , ( 0 ) , 2 )");
}

TEST(Lexer, FilesAsPeopleSaveThemGiveTheSameTokensAndLines) {
  for (const char* text : {"a /* x\ny */ b\\\nc // \xC3\xA9\nd",
                           "\xEF\xBB\xBF"
                           "a /* x\r\ny */ b\\\r\nc // \xE9\r\nd\r\n\x1A",
                           "a /* x\ry */ b\\ \rc\rd"}) {
    const Tokens tokens = preprocess(text);
    EXPECT_EQ(joined(tokens), "a bc d");
    EXPECT_EQ(tokens.back().where.text(), "a.cl:4");
  }
  EXPECT_TRUE(
      throws<LimitError>([] { return preprocess(std::string("\xFF\xFEk\0", 4)); }, {"UTF-16"}));
}

TEST(Macros, ExpandAsInC) {
  EXPECT_EQ(expanded("#define A A + B\n#define B A\nA B"), "A + A A + B");
  EXPECT_EQ(expanded("#define f(x) x * g\n#define g(x) f(x)\nf(2)(9)"), "2 * 9 * g");
  EXPECT_EQ(expanded("#define F(x) [x]\nF F() F((a, b)) F(F(1))"), "F [ ] [ ( a , b ) ] [ [ 1 ] ]");
  EXPECT_EQ(expanded("#define N 1\n#define N 2\nN\n#undef N\nN"), "2 N");
  EXPECT_EQ(expanded("#define L __LINE__\n\nL __FILE__"), "3 \"a.cl\"");
}

TEST(Macros, PasteAndStringify) {
  const std::string macros =
      "#define N 4\n#define CAT(a, b, c) a##b##c\n#define X(a, b) CAT(a, b, )\n#define S(x) #x\n";
  EXPECT_EQ(expanded(macros + "CAT(float, N, ) X(float, N) CAT(, , 1) CAT(1, , .5f) CAT(,,)"),
            "floatN float4 1 1.5f");
  EXPECT_EQ(expanded(macros + "S(a  +\"b\\n\")"), R"("a +\"b\\n\"")");
  EXPECT_TRUE(
      throws<BuildError>([&] { return expanded(macros + "CAT(+, /, )"); }, {"a.cl:5", "pasting"}));
}

TEST(Macros, Variadic) {
  EXPECT_EQ(expanded("#define P(f, ...) p(f, ##__VA_ARGS__)\nP(a) P(a, b, c)"),
            "p ( a ) p ( a , b , c )");
  EXPECT_EQ(expanded("#define Q(rest...) q(rest)\nQ() Q(1, 2)"), "q ( ) q ( 1 , 2 )");
  EXPECT_TRUE(throws<BuildError>([] { return expanded("#define T(a, b)\n\nT(1)"); },
                                 {"a.cl:3", "takes 2 arguments"}));
}

TEST(Directives, Conditions) {
  EXPECT_EQ(expanded("#define A 2\n#if A > 1 && !defined B\nx\n#elif 1 / 0\ny\n#else\nz\n#endif"),
            "x");
  EXPECT_EQ(expanded("#ifdef A\n#if it's bad\n#error no\n#endif\n#elif defined(A) || "
                     "UNKNOWN\ny\n#else\nz\n#endif"),
            "z");
  EXPECT_EQ(expanded("#if -1 > 0U && (0 && 1 / 0) == 0 && 010 == 0x8 && 'a' == 97\nx\n#endif"),
            "x");
  EXPECT_TRUE(throws<BuildError>([] { return expanded("\n#if 1\n"); }, {"a.cl:2", "#endif"}));
  EXPECT_TRUE(throws<BuildError>([] { return expanded("#line 70 \"b.cl\"\n\n#error too wide"); },
                                 {"b.cl:71", "too wide"}));
}

TEST(Directives, OnlyLoopHintsExpandMacros) {
  EXPECT_EQ(expanded("#define N 4\n#define ext 1\n#pragma unroll N\n#pragma OPENCL EXTENSION ext : "
                     "enable\n_Pragma(\"unroll N\")"),
            "unroll 4 OPENCL EXTENSION ext : enable unroll 4");
}

TEST(Directives, IncludesAreRecordedFoundOrNot) {
  const ScratchFolder folder;
  folder.write("far/a.h", "#pragma once\nfar\n#include \"b.h\"");
  folder.write("far/b.h", "beside");
  Preprocessor preprocessor({folder.path / "far"}, Language::portable);
  EXPECT_EQ(joined(preprocessor.run("#define H \"a.h\"\n#include H\n#include <a.h>",
                                    folder.path / "main.cl")),
            "far beside");
  EXPECT_TRUE(unchanged(preprocessor.dependencies()));
  folder.write("a.h", "now this one is found first");
  EXPECT_FALSE(unchanged(preprocessor.dependencies()));
}

TEST(Limits, RunawayInputIsRefused) {
  const ScratchFolder folder;
  folder.write("self.h", "#include \"self.h\"");
  EXPECT_TRUE(
      throws<LimitError>([&] { return preprocess("#include \"self.h\"", folder.path / "a.cl"); },
                         {"self.h", "100 deep"}));
  std::string bomb = "#define M0 x x\n";
  for (int level = 1; level < 40; ++level)
    bomb +=
        "#define M" + std::to_string(level) + repeated(" M" + std::to_string(level - 1), 2) + "\n";
  EXPECT_TRUE(throws<LimitError>([&] { return expanded(bomb + "M39"); }, {"8 million"}));
  EXPECT_TRUE(throws<LimitError>(
      [] { return expanded("#define F(x) x\n" + repeated("F(", 1000) + repeated(")", 1000)); },
      {"200 deep"}));
  EXPECT_TRUE(
      throws<LimitError>([] { return expanded("#if " + repeated("(!", 100'000)); }, {"512 deep"}));
}

RC_GTEST_PROP(Expression, AgreesWithTheCompiler, (std::int16_t a, std::int16_t b, std::int16_t c)) {
  const auto of = [](long value) { return "(" + std::to_string(value) + ")"; };
  const Tokens tokens = preprocess(of(a) + "-" + of(b) + "*" + of(c) + "/7<" + of(c) + "?" + of(a) +
                                   "%5^" + of(b) + ">>2:~" + of(c) + "&255|1<<3");
  RC_ASSERT(evaluate(tokens).value() ==
            (a - b * c / 7 < c ? (a % 5) ^ (b >> 2) : (~c & 255) | 1 << 3));
}

}  // namespace
}  // namespace stoker::language
