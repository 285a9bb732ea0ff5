#include <functional>
#include <numeric>

#include "exchange.hpp"

namespace stoker::python {
namespace {

std::size_t rows_of(const Array& array) {
  if (array.shape.empty()) throw nb::type_error("a buffer without dimensions has no rows");
  return array.shape[0];
}

Array slice_of(Array array, const nb::slice& rows) {
  const std::size_t all = rows_of(array);
  const auto [start, stop, step, count] = rows.compute(all);
  if (step != 1) throw InvalidArgument("a slice of a buffer cannot have a step");
  const std::size_t row_bytes = all == 0 ? 0 : array.size_bytes() / all;
  const std::size_t first = static_cast<std::size_t>(start) * row_bytes;
  if (array.pinned) {
    array.on_host = array.on_host.slice(first, count * row_bytes);
  } else {
    array.on_device = array.on_device.slice(first, count * row_bytes);
  }
  array.shape[0] = count;
  return array;
}

Array viewed_as(Array array, const DTypeLike& dtype, const std::optional<Sizes>& shape) {
  array.dtype = DType(dtype);
  array.shape = shape ? sizes_from(*shape) : std::vector{array.size_bytes() / array.dtype.bytes};
  const double bytes =
      std::accumulate(array.shape.begin(), array.shape.end(),
                      static_cast<double>(array.dtype.bytes), std::multiplies<double>());
  if (bytes != static_cast<double>(array.size_bytes())) {
    throw InvalidArgument("that shape and type do not fill the buffer's " +
                          std::to_string(array.size_bytes()) + " bytes");
  }
  return array;
}

void order_after_users(const Array& array, const Queue& queue) {
  for (const nb::object& user : array.storage->users) queue.wait(nb::cast<Queue&>(user).record());
}

std::uintptr_t address_of(const Array& array) {
  return reinterpret_cast<std::uintptr_t>(array.pinned ? array.on_host.data()
                                                       : array.on_device.data());
}

}  // namespace

void bind_buffers(nb::module_& module) {
  const auto as_numpy = [](const Array& self, const Any& dtype, std::optional<bool> copy) {
    return NumpyArray(
        numpy().attr(copy.value_or(false) ? "array" : "asarray")(host_view(self), dtype));
  };
  nb::class_<Array>(module, "Buffer",
                    "Pooled memory. It is freed with its last view, safely under queued work.")
      .def_ro("device", &Array::device, nb::rv_policy::copy)
      .def("_lend_to", order_after_users, "queue"_a)
      .def_ro("pinned", &Array::pinned)
      .def_prop_ro(
          "dtype", [](const Array& self) { return self.dtype.object; },
          nb::sig("def dtype(self, /) -> numpy.dtype[typing.Any]"))
      .def_prop_ro(
          "shape", [](const Array& self) { return as_tuple(self.shape); },
          nb::sig("def shape(self, /) -> tuple[int, ...]"))
      .def_prop_ro("size", [](const Array& self) { return self.size_bytes() / self.dtype.bytes; })
      .def_prop_ro("nbytes", [](const Array& self) { return self.size_bytes(); })
      .def_prop_ro("address", address_of, "OpenCL's device memory has none.")
      .def("__len__", rows_of)
      .def("__getitem__", slice_of, "rows"_a,
           nb::sig("def __getitem__(self, rows: slice, /) -> Buffer"))
      .def("view", viewed_as, "dtype"_a, "shape"_a = nb::none(),
           "The same bytes as another type, by default in one dimension.")
      .def("to_numpy", host_view, "Pinned memory without a copy, once the work so far has ended.")
      .def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__", dlpack_device)
      .def("__dlpack__", export_dlpack, nb::kw_only(), "stream"_a = nb::none(), "options"_a,
           nb::sig("def __dlpack__(self, *, stream: int | None = None, **options: typing.Any) -> "
                   "typing.Any"))
      .def("__repr__", [](const Array& self) {
        return nb::str("<Buffer {} {} {} {}>")
            .format(as_tuple(self.shape), self.dtype.object, self.pinned ? "pinned for" : "on",
                    self.device.id());
      });
}

}  // namespace stoker::python
