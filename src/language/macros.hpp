#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "language/token.hpp"

namespace stoker::language {

/// The macros of one source, and their expansion by the rules of C99.
class Macros {
 public:
  /// `line` is what follows `#define`. A later definition replaces an earlier one.
  void define(std::span<const Token> line, const Location& where);
  void undefine(const std::string& name) { macros_.erase(name); }
  [[nodiscard]] bool defined(const std::string& name) const;
  /// `#pragma push_macro` and `pop_macro`.
  void push(const std::string& name, const Location& where);
  void pop(const std::string& name);

  /// Every token that a macro gives takes the place of the outermost call.
  Tokens expand(std::span<const Token> text, int depth = 0);
  /// For `#if`: the operand of a `defined` that a macro gives is left as it is.
  Tokens expand_condition(std::span<const Token> text);

  /// Counts work against the limit that stops macros and includes from growing without bound.
  void spend(std::size_t tokens, const Location& where);

 private:
  struct Macro {
    Tokens body;
    std::vector<std::string> parameters;
    bool takes_arguments = false;
    bool variadic = false;
    bool expanding = false;
  };
  class Input;

  std::vector<Tokens> read_arguments(const Macro& macro, const Token& name, Input& input);
  Tokens substitute(const Macro& macro, const std::vector<Tokens>& arguments, const Token& name,
                    int depth);

  std::unordered_map<std::string, Macro> macros_;
  std::unordered_map<std::string, std::vector<std::optional<Macro>>> pushed_;
  bool in_condition_ = false;
  std::size_t spent_ = 0;
  std::size_t counter_ = 0;
};

}  // namespace stoker::language
