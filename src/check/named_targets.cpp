#include "check/named_targets.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "base/text.hpp"

namespace stoker::offline {
namespace {

/// Null if there can be no such target.
std::unique_ptr<Compiler> new_compiler(std::string_view vendor, const std::string& architecture) {
  const bool is_one_word = !architecture.empty() && architecture[0] != '-' &&
                           architecture.find_first_not_of(
                               "abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos;
  if (!is_one_word) return nullptr;
  if (const auto number = parse_number<int>(architecture); vendor == "cuda" && number)
    return nvidia_compiler(*number);
  if (vendor == "amd" && architecture.starts_with("gfx")) return amd_compiler(architecture);
  return vendor == "intel" ? intel_compiler(architecture) : nullptr;
}

}  // namespace

NamedTarget look_up_target(std::string_view text) {
  std::string name(text);
  if (text == "cuda") name += ":80";
  if (text == "amd") name += ":gfx90a";
  if (text == "intel") name += ":acm-g10";

  static std::mutex mutex;
  static auto* const compilers = new std::map<std::string, std::unique_ptr<Compiler>>;
  const std::lock_guard lock(mutex);
  std::unique_ptr<Compiler>& compiler = (*compilers)[name];
  if (const std::vector<std::string_view> parts = split(name, ':'); !compiler && parts.size() == 2)
    compiler = new_compiler(parts[0], std::string(parts[1]));
  if (!compiler) {
    throw InvalidArgument(
        fmt::format("'{}' is not a target: give cuda, amd or intel, alone or with an architecture "
                    "as in cuda:90, amd:gfx1030 or intel:pvc",
                    text));
  }
  return {name, *compiler};
}

}  // namespace stoker::offline
