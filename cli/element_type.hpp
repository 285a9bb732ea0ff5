#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace stoker::cli {

/// A NumPy type that a kernel can use.
struct ElementType {
  std::string_view name;    ///< `float32`
  std::string_view code;    ///< `f4`
  std::string_view scalar;  ///< `float`: in a kernel, the type of the element or of its two parts
  std::size_t bytes;

  [[nodiscard]] std::size_t scalar_bytes() const { return code[0] == 'c' ? bytes / 2 : bytes; }
  [[nodiscard]] bool is_floating() const { return code[0] == 'f' || code[0] == 'c'; }
};

/// By any of its three names.
std::optional<ElementType> element_type(std::string_view name);

std::string element_type_names();

}  // namespace stoker::cli
