#include "nvrtc/symbols.hpp"

#include <cxxabi.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cstdlib>
#include <map>
#include <memory>
#include <sstream>
#include <vector>

namespace stoker::nvrtc {

std::string plain_name(const char* symbol) {
  // The demangler would read a plain name such as `f` as that of a type.
  if (!std::string_view(symbol).starts_with("_Z")) return symbol;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), &std::free);
  std::string name = demangled ? demangled.get() : symbol;
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  for (std::size_t at = 0; (at = name.find(kAnonymous)) != std::string::npos;)
    name.erase(at, kAnonymous.size());
  name = name.substr(0, name.find_first_of("(<"));
  return name.substr(name.find_last_of(": ") + 1);
}

std::string kernel_declarations(std::string_view ptx) {
  const std::map<std::string, std::string> numbers{
      {".u8", "char"}, {".u16", "short"}, {".u32", "int"}, {".f32", "float"}, {".f64", "double"}};
  constexpr std::string_view kEntry = ".entry ";
  std::string text;
  for (std::size_t at = 0; (at = ptx.find(kEntry, at)) != std::string_view::npos;) {
    at += kEntry.size();
    const std::size_t open = ptx.find('(', at);
    if (open == std::string_view::npos) break;
    std::istringstream words(std::string(ptx.substr(open + 1, ptx.find(')', open) - open)));
    std::vector<std::string> parameters;
    for (std::string word, type; words >> word;) {
      if (word != ".param" || !(words >> type)) continue;
      parameters.push_back(fmt::format(
          "{} argument{}", numbers.contains(type) ? numbers.at(type) : "pointer_or_value",
          parameters.size() + 1));
    }
    text += fmt::format("__global__ void {}({}) {{}}\n",
                        plain_name(std::string(ptx.substr(at, open - at)).c_str()),
                        fmt::join(parameters, ", "));
  }
  return text;
}

}  // namespace stoker::nvrtc
