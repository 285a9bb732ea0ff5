#include "backend/opencl/log.hpp"

#include <fmt/core.h>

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
  constexpr std::string_view kMark = "<kernel>:";
  const std::vector<std::string_view> lines = split(text, '\n');
  for (std::size_t at = log.find(kMark); at != std::string::npos; at = log.find(kMark, at)) {
    const std::size_t digits = at + kMark.size();
    const std::size_t end = log.find(':', digits);
    const auto line = parse_number<std::size_t>(std::string_view(log).substr(digits, end - digits));
    const std::string place = line ? place_of(*line, lines) : std::string(kMark);
    if (line) log.replace(at, end - at, place);
    at += place.size();
  }
  return log;
}

}  // namespace stoker::backend::opencl
