#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace stoker::class2d {

/// Numbers names from 0 in the order of their first use, and lists them in `names`.
class Numbering {
 public:
  explicit Numbering(std::vector<std::string>& names) : names_(names) {}
  std::uint32_t operator()(std::string_view name) {
    const auto [found, is_new] = numbers_.try_emplace(std::string(name), names_.size());
    if (is_new) names_.emplace_back(name);
    return found->second;
  }

 private:
  std::vector<std::string>& names_;
  std::map<std::string, std::uint32_t> numbers_;
};

}  // namespace stoker::class2d
