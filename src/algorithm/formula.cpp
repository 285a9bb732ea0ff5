#include "algorithm/formula.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "algorithm/conversion.hpp"
#include "algorithm/remembered.hpp"
#include "base/text.hpp"
#include "language/nvidia_target.hpp"
#include "language/translation.hpp"

namespace stoker::algorithm {
namespace {

using language::Token;
using language::TokenKind;
using language::Tokens;

constexpr std::size_t kLongestText = 16384;
/// OpenCL promises a kernel only 1,024 bytes of arguments.
constexpr std::size_t kMostOperands = 32;
constexpr std::string_view kSourceName = "expression";

[[noreturn]] void refuse(const std::string& why) { throw InvalidArgument(why); }

bool is_name(std::string_view text) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  const auto is_word = [&](char letter) {
    return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z');
  };
  return !text.empty() && !is_digit(text[0]) && std::ranges::all_of(text, is_word);
}

void check_names(std::span<const Symbol> symbols) {
  if (symbols.size() > kMostOperands)
    refuse(fmt::format("it has {} operands, and the most is {}", symbols.size(), kMostOperands));
  for (const Symbol& variable : symbols) {
    if (!is_name(variable.name))
      refuse(fmt::format("`{}` cannot be the name of an operand", variable.name));
    if (std::ranges::count(symbols, variable.name, &Symbol::name) > 1)
      refuse(fmt::format("two operands are called `{}`", variable.name));
  }
}

/// Names that would let a value depend on how the work is shared out, or reach other memory.
bool is_barred(std::string_view name) {
  const auto starts = [&](std::string_view start) { return name.starts_with(start); };
  const bool is_stokers = starts("stoker_") && !starts("stoker_random_");
  return is_stokers || starts("_") || starts("get_") || starts("atom") || starts("async_") ||
         starts("STOKER_") || name.ends_with("mem_fence") ||
         one_of(name, {"barrier", "printf", "asm", "global", "local", "constant", "private"});
}

bool is_plain_float_literal(std::string_view text) {
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  const bool is_float = text.find_first_of(is_hexadecimal ? "pP" : ".eE") != std::string_view::npos;
  return is_float && text.find_last_of("0123456789.") == text.size() - 1;
}

/// Writes an expression twice: as the kernel's code, and as a probe in which each operand is just a
/// value of its type. Stoker's front end checks the probe and tells its type, so an error is the
/// same on every device, and never speaks of the kernel around the expression.
class Rewriter {
 public:
  Rewriter(Tokens tokens, std::span<const Symbol> symbols, bool has_index)
      : tokens_(std::move(tokens)),
        variables_(symbols),
        has_index_(has_index),
        is_mentioned_(symbols.size()) {
    for (const Symbol& variable : symbols)
      formula.uses.push_back(variable.is_buffer ? Formula::Use::elementwise : Formula::Use::scalar);
    formula.least_sizes.resize(symbols.size());
    const auto has = [&](NumberType type) {
      return std::ranges::any_of(symbols, [&](auto it) { return computed_as(it.type) == type; });
    };
    literals_are_single_ = has(NumberType::float32) && !has(NumberType::float64);

    if (tokens_.empty()) refuse("it is empty");
    while (at_ < tokens_.size()) take_token();
    if (!open_.empty()) refuse(fmt::format("a `{}` is missing", open_.back().closer));
  }

  Formula formula;
  std::string probe;

 private:
  /// A bracket that has not been closed, and what its end becomes in each text.
  struct Open {
    std::string_view closer;
    std::string_view in_code;
    std::string_view in_probe;
  };

  void write(std::string_view code, std::string_view probed) {
    formula.code.append(code).push_back(' ');
    probe.append(probed).push_back(' ');
  }
  void write(std::string_view both) { write(both, both); }

  [[nodiscard]] bool comes(std::size_t ahead, std::string_view text) const {
    return at_ + ahead < tokens_.size() && tokens_[at_ + ahead] == text;
  }

  void take_token() {
    const bool is_member = at_ > 0 && tokens_[at_ - 1] == ".";
    const Token& token = tokens_[at_++];
    if (token.kind == TokenKind::punctuation) return take_punctuation(token.text);
    if (token.kind == TokenKind::number) {
      const bool is_single = literals_are_single_ && is_plain_float_literal(token.text);
      return write(token.text + (is_single ? "f" : ""));
    }
    if (!token.is_identifier()) {
      if (!token.text.starts_with('\'')) refuse(fmt::format("it cannot have {}", token.text));
      return write(token.text);
    }
    if (is_member) return write(token.text);
    const auto variable = std::ranges::find(variables_, token.text, &Symbol::name);
    // An operand may have the name of a function, such as `step` or `length`.
    if (variable != variables_.end() && !comes(0, "("))
      return take_operand(variable - variables_.begin());
    if (has_index_ && token == "i") return write("i", "((long)1)");
    if (is_barred(token.text)) refuse(fmt::format("it cannot use `{}`", token.text));
    write(token.text);
  }

  void take_punctuation(const std::string& text) {
    if (text == ")" || text == "]") {
      if (open_.empty() || open_.back().closer != text)
        refuse(fmt::format("a `{}` closes nothing", text));
      write(open_.back().in_code, open_.back().in_probe);
      open_.pop_back();
      return;
    }
    const bool assigns = text.ends_with('=') && !one_of(text, {"==", "!=", "<=", ">="});
    if (assigns || one_of(text, {"++", "--"}))
      refuse(fmt::format("it can only give a value, so it cannot have `{}`", text));
    if (one_of(text, {";", "{", "}", "#", "##", "\\", "\"", "'"}) || (text == "," && open_.empty()))
      refuse(fmt::format("it must be one expression, so it cannot have `{}`", text));
    if (text == "(") open_.push_back({")", ")", ")"});
    if (text == "[") open_.push_back({"]", "]", "]"});
    write(text);
  }

  void note_use(std::size_t index, Formula::Use use) {
    if (is_mentioned_[index] && formula.uses[index] != use) {
      refuse(
          fmt::format("it has `{}` both with and without a subscript; give the buffer twice, "
                      "under two names",
                      variables_[index].name));
    }
    is_mentioned_[index] = true;
    formula.uses[index] = use;
  }

  void take_operand(std::size_t index) {
    const Symbol& variable = variables_[index];
    const std::string_view type = kernel_type(computed_as(variable.type));
    const std::string_view load = variable.type == NumberType::float16 ? "from_half" : "";
    const std::string any_value = fmt::format("(({})1)", type);
    if (!comes(0, "[")) {
      note_use(index, variable.is_buffer ? Formula::Use::elementwise : Formula::Use::scalar);
      return write(fmt::format("{}(operand{})", load, index), any_value);
    }
    if (!variable.is_buffer)
      refuse(fmt::format("`{}` is a number, so it cannot have a subscript", variable.name));
    note_use(index, Formula::Use::indexed);
    const bool is_decimal = comes(2, "]") && (comes(1, "0") || tokens_[at_ + 1].text[0] != '0');
    if (const auto literal =
            is_decimal ? parse_number<std::uint32_t>(tokens_[at_ + 1].text) : std::nullopt) {
      at_ += 3;
      formula.least_sizes[index] = std::max(formula.least_sizes[index], std::size_t{*literal} + 1);
      return write(fmt::format("{}(in->operand{}[{}])", load, index, *literal), any_value);
    }
    ++at_;
    formula.has_computed_subscripts = true;
    write(fmt::format("{}(operand{}_at(in, (", load, index),
          fmt::format("(({0})((global const {0}*)0)[", type));
    open_.push_back({"]", ")))", "])"});
  }

  const Tokens tokens_;
  const std::span<const Symbol> variables_;
  const bool has_index_;
  bool literals_are_single_ = false;
  std::vector<bool> is_mentioned_;
  std::vector<Open> open_;
  std::size_t at_ = 0;
};

NumberType type_of(const std::string& probe) {
  // The front end reads all of a source only for this dialect. A bool cannot be in a buffer.
  const Source source{
      fmt::format("kernel void probe(global __typeof__(_Generic(({0}), bool: 0, default: ({0})))* "
                  "value) {{}}",
                  probe),
      std::string(kSourceName)};
  const language::Signature signature =
      language::translate(source, {}, language::nvidia_target(0)).kernels.at(0);
  if (!signature.refusal.empty()) throw BuildError(signature.refusal);
  const Parameter& value = signature.parameters.at(0);
  for (int index = 0; index <= static_cast<int>(NumberType::float64); ++index) {
    const auto type = static_cast<NumberType>(index);
    if (value.scalar_type == kernel_type(type) && value.bytes == size_of(type)) return type;
  }
  refuse("its value must be one number");
}

Formula read(std::string_view text, std::span<const Symbol> symbols, bool has_index) {
  if (text.size() > kLongestText)
    refuse(fmt::format("it has {} characters, and the most is {}", text.size(), kLongestText));
  check_names(symbols);
  try {
    Rewriter rewriter(language::lex(text, language::start_of(kSourceName)), symbols, has_index);
    rewriter.formula.type = type_of(rewriter.probe);
    return std::move(rewriter.formula);
  } catch (const BuildError& error) {
    constexpr std::string_view kPlaceEnds = "error: ";
    const std::string_view message = error.what();
    const std::size_t place = message.find(kPlaceEnds);
    refuse(std::string(
        message.substr(place == std::string_view::npos ? 0 : place + kPlaceEnds.size())));
  }
}

}  // namespace

std::shared_ptr<const Formula> read_formula(std::string_view text, std::span<const Symbol> symbols,
                                            bool has_index) {
  static auto* const formulas = new Remembered<std::shared_ptr<const Formula>>;
  std::string key = key_of(has_index, text);
  for (const Symbol& it : symbols) add_to_key(key, it.name, it.type, it.is_buffer);
  return formulas->find_or_make(key, [&] {
    try {
      return std::make_shared<const Formula>(read(text, symbols, has_index));
    } catch (const InvalidArgument& error) {
      constexpr std::size_t kMostQuoted = 200;
      const std::string quoted = text.size() > kMostQuoted ? "" : fmt::format(" `{}`", text);
      refuse(fmt::format("in the expression{}: {}", quoted, error.what()));
    }
  });
}

}  // namespace stoker::algorithm
