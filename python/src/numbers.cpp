#include "numbers.hpp"

#include <string>

namespace stoker::python {

NumberType number_type(const DType& dtype, std::string_view name) {
  for (int index = 0; index <= static_cast<int>(NumberType::float64); ++index) {
    const auto type = static_cast<NumberType>(index);
    if (to_string(type).front() == dtype.kind && size_of(type) == dtype.bytes) return type;
  }
  throw InvalidArgument("`" + std::string(name) + "` must hold integers or floats, and holds " +
                        nb::str(dtype.object).c_str());
}

DType numpy_type(NumberType type) { return DType(nb::cast(to_string(type))); }

Numbers numbers_of(const Array& array, const QueueRef& queue, std::string_view name) {
  if (array.pinned)
    throw InvalidArgument("`" + std::string(name) + "` is pinned host memory, not the device's");
  return {array.bytes_for(queue), number_type(array.dtype, name)};
}

}  // namespace stoker::python
