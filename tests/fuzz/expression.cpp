// An algorithm's expression. One that is taken must stay one expression in the kernel's source.

#include <array>

#include "algorithm/formula.hpp"
#include "input.hpp"
#include "language/token.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace stoker;
  const std::array<algorithm::Symbol, 4> symbols{{{"x", NumberType::float32, true},
                                                  {"h", NumberType::float16, true},
                                                  {"n", NumberType::int64, true},
                                                  {"k", NumberType::uint8, false}}};
  std::string code;
  try {
    code = algorithm::read_formula(fuzz::as_text(data, size), symbols, true)->code;
  } catch (const InvalidArgument&) {
    return 0;
  }
  fuzz::require(code.find_first_of("\n\r") == std::string::npos, "it fits one line of a define");
  int depth = 0;
  const language::Tokens tokens = language::lex(code + " end", language::start_of("code"));
  for (const language::Token& token : tokens) {
    depth += static_cast<int>(token == "(") - static_cast<int>(token == ")");
    fuzz::require(depth >= 0 && token != ";" && token != "}" && token != "#", "it ends nothing");
  }
  fuzz::require(depth == 0 && tokens.back() == "end", "it leaves nothing open");
  return 0;
}
