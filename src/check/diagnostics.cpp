#include "check/diagnostics.hpp"

#include <algorithm>
#include <optional>

#include "base/text.hpp"

namespace stoker::offline {
namespace {

/// Takes `:12` off the end of `text`.
std::optional<std::size_t> take_number(std::string_view& text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const auto number = parse_number<std::size_t>(text.substr(colon + 1));
  if (number) text = text.substr(0, colon);
  return number;
}

/// The message after a word that marks an error, as in `fatal error: message` or ptxas's
/// `error   : message`.
std::optional<std::string_view> after_error_mark(std::string_view text) {
  const std::size_t colon = text.find(": ");
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view mark = trim(text.substr(0, colon));
  const bool is_error = mark.ends_with("error") || mark.ends_with("fatal") || mark == "Error" ||
                        mark.starts_with("error #");
  return is_error ? std::optional(trim(text.substr(colon + 1))) : std::nullopt;
}

}  // namespace

Diagnostic diagnostic_from(std::string_view text, const std::string& source_name) {
  // A file's name may have ": " in it too.
  for (std::size_t end = text.find(": "); end != std::string_view::npos;
       end = text.find(": ", end + 1)) {
    std::string_view file = text.substr(0, end);
    if (const auto last = take_number(file)) {
      const std::size_t line = take_number(file).value_or(*last);
      return {std::string(file), line, std::string(text.substr(end + 2))};
    }
  }
  return {source_name, 0, std::string(text)};
}

std::vector<Diagnostic> errors_in(std::string_view log, const std::string& source_name) {
  std::vector<Diagnostic> errors;
  for (const std::string_view line : split(log, '\n')) {
    // Compilers indent the source that they quote.
    if (line.starts_with(' ')) continue;
    Diagnostic error = diagnostic_from(line, source_name);
    auto message = after_error_mark(error.message);
    // A program's name may stand where a place would, as in `clang: error: unknown argument`.
    if (const std::size_t colon = line.find(": ");
        !message && error.line == 0 && colon != std::string_view::npos)
      message = after_error_mark(line.substr(colon + 2));
    if (!message) continue;
    error.message = std::string(*message);
    const auto is_same = [&](const Diagnostic& other) {
      return other.file == error.file && other.line == error.line && other.message == error.message;
    };
    if (std::ranges::none_of(errors, is_same)) errors.push_back(error);
  }
  if (errors.empty()) {
    log.remove_prefix(std::min(log.find_first_not_of(" \n"), log.size()));
    const std::string_view first = split(log, '\n')[0];
    errors.push_back({source_name, 0, std::string(first.empty() ? "the compiler failed" : first)});
  }
  return errors;
}

}  // namespace stoker::offline
