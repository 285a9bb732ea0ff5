#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "stoker/detail/forward.hpp"

namespace stoker {

/// What a kernel's parameter takes.
enum class ParameterKind {
  buffer,  ///< a global or constant pointer
  local,   ///< a local pointer
  value,   ///< a number, vector or struct
  handle,  ///< an image or sampler
};

/// Numbers of one type that lie side by side in a kernel's struct or vector.
struct Field {
  std::string name;         ///< as in `corners[1].position`; empty for a vector by itself
  std::string scalar_type;  ///< such as `float`
  std::size_t offset = 0;   ///< in bytes
  std::size_t count = 1;    ///< the lanes of a vector, or the elements of an array
};

/// One parameter of a kernel, as its source declares it.
struct Parameter {
  ParameterKind kind = ParameterKind::value;
  std::string name;
  std::string declaration;  ///< as in `global const float4* in`
  std::string scalar_type;  ///< `float` for that one; empty for structs and void
  std::size_t bytes = 0;    ///< of the value, or of one element pointed to; 0 if unknown
  /// The layout of that value or element, if it is a struct, union or vector that Stoker can read.
  /// The members of a union overlap.
  std::vector<Field> fields{};
};

/// A kernel of one device. A cheap handle, safe to share between threads. If its program is still
/// being built, a launch or any question but its name waits for that build.
class STOKER_API Kernel {
 public:
  /// Its name in the source.
  [[nodiscard]] const std::string& name() const;
  /// Its parameters, in their order.
  [[nodiscard]] const std::vector<Parameter>& parameters() const;
  /// The kernel's name and parameters as text.
  [[nodiscard]] std::string signature() const;
  /// Whether its result may depend on the group size, which a launch must then give.
  [[nodiscard]] bool depends_on_groups() const;
  /// The most items that one group of this kernel may have on its device.
  [[nodiscard]] std::size_t max_group_size() const;

 private:
  friend detail::Access;
  explicit Kernel(std::shared_ptr<detail::KernelState> state) : state_(std::move(state)) {}
  std::shared_ptr<detail::KernelState> state_;
};

}  // namespace stoker
