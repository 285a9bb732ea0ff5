#pragma once

#include <string_view>

#include "array.hpp"

namespace stoker::python {

/// `name` is the argument's, for the error if the algorithms do not know its type.
NumberType number_type(const DType& dtype, std::string_view name);
DType numpy_type(NumberType type);
/// A buffer's elements, for work on `queue`.
Numbers numbers_of(const Array& array, const QueueRef& queue, std::string_view name);

}  // namespace stoker::python
