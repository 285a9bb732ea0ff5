#include "placement/environment.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>

#include "base/text.hpp"
#include "stoker/error.hpp"

namespace stoker::placement {
namespace {

constexpr std::size_t kMostRanks = 1 << 24;

void add(Environment& environment, std::string_view entry) {
  if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
    environment.emplace(entry.substr(0, equals), entry.substr(equals + 1));
}

}  // namespace

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) add(environment, *entry);
  return environment;
}

Environment environment_of(const std::filesystem::path& process) {
  Environment environment;
  std::ifstream file(process / "environ");
  for (std::string entry; std::getline(file, entry, '\0');) add(environment, entry);
  return environment;
}

std::string_view value_of(const Environment& environment, std::string_view name) {
  const auto found = environment.find(name);
  return found == environment.end() ? std::string_view() : found->second;
}

std::optional<std::size_t> number_of(const Environment& environment, std::string_view name) {
  const std::string_view text = value_of(environment, name);
  if (text.empty()) return std::nullopt;
  const auto number = parse_number<std::size_t>(text);
  if (!number || *number > kMostRanks) {
    throw InvalidArgument(fmt::format("the launcher's {} is '{}', not a number from 0 to {}", name,
                                      text, kMostRanks));
  }
  return number;
}

}  // namespace stoker::placement
