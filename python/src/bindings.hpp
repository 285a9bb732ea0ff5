#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <stoker/stoker.hpp>

namespace nb = nanobind;

namespace stoker::python {

using namespace nb::literals;

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;
using QueueRef = nb::pointer_and_handle<Queue>;

/// Any Python object, under a name of its own in the stubs.
template <const auto& Annotation>
class AnnotatedObject : public nb::object {
 public:
  static constexpr auto Name = Annotation;
  using nb::object::object;
  explicit AnnotatedObject(nb::object value) : nb::object(std::move(value)) {}
  static bool check_(nb::handle /*value*/) { return true; }  // NOLINT: nanobind's name
};

inline constexpr auto kAny = nb::detail::const_name("typing.Any");
inline constexpr auto kSizes = nb::detail::const_name("int | collections.abc.Sequence[int]");
inline constexpr auto kDType = nb::detail::const_name("numpy.typing.DTypeLike");
inline constexpr auto kArrayLike = nb::detail::const_name("numpy.typing.ArrayLike");
inline constexpr auto kNumpyArray = nb::detail::const_name("numpy.typing.NDArray[typing.Any]");
using Any = AnnotatedObject<kAny>;
using Sizes = AnnotatedObject<kSizes>;
using DTypeLike = AnnotatedObject<kDType>;
using ArrayLike = AnnotatedObject<kArrayLike>;
using NumpyArray = AnnotatedObject<kNumpyArray>;

template <class Call>
auto without_gil(const Call& call) {
  const nb::gil_scoped_release released;
  return call();
}

/// From a whole number or a sequence of them.
std::vector<std::size_t> sizes_from(nb::handle sizes);
Range range_from(nb::handle sizes);

/// A Python object that C++ may copy and drop on any thread.
std::shared_ptr<nb::object> shared(nb::object value);

void bind_errors(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_builds(nb::module_& module, nb::class_<Device>& device);
void bind_checks(nb::module_& module);
void bind_buffers(nb::module_& module);
void bind_queues(nb::module_& module);
void bind_graphs(nb::module_& module, nb::class_<Queue>& queue);
void bind_algorithms(nb::module_& module);
void bind_random(nb::module_& module);
void bind_images(nb::module_& module);
void bind_libraries(nb::module_& module);
void bind_tuning(nb::module_& module);
void bind_batching(nb::module_& module);
void bind_placement(nb::module_& module);
void bind_collectives(nb::module_& module);

}  // namespace stoker::python
