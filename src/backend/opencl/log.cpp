#include "backend/opencl/log.hpp"

#include <fmt/format.h>

#include <iomanip>
#include <sstream>
#include <vector>

#include "base/text.hpp"

namespace stoker::backend::opencl {
namespace {

std::string place_of(std::size_t wanted, const std::vector<std::string_view>& lines) {
  std::string file = "stoker";
  std::size_t number = 1;
  for (std::size_t index = 0; index + 1 < wanted && index < lines.size(); ++index, ++number) {
    if (!lines[index].starts_with("#line ")) continue;
    std::istringstream(std::string(lines[index].substr(6))) >> number >> std::quoted(file);
    --number;
  }
  return fmt::format("{}:{}", file, number);
}

}  // namespace

std::string follow_line_directives(std::string log, std::string_view text) {
  const bool names_own_file = text.find("input.cl\"") != std::string_view::npos;
  const std::string_view mark =
      log.find("<kernel>:") != std::string::npos || names_own_file ? "<kernel>:" : "input.cl:";
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t at = log.find(mark); at != std::string::npos; at = log.find(mark, at)) {
    const std::size_t digits = at + mark.size();
    const std::size_t end = log.find(':', digits);
    const auto line = parse_number<std::size_t>(std::string_view(log).substr(digits, end - digits));
    const std::string place = line ? place_of(*line, lines) : std::string(mark);
    if (line) log.replace(at, end - at, place);
    at += place.size();
  }
  return log;
}

}  // namespace stoker::backend::opencl
