#include <functional>
#include <numeric>

#include "exchange.hpp"

namespace stoker::python {
namespace {

std::size_t rows_of(const Array& array) {
  if (array.shape.empty()) throw nb::type_error("a buffer without dimensions has no rows");
  return array.shape[0];
}

Array rows_from(Array array, std::size_t start, std::size_t count) {
  const std::size_t all = rows_of(array);
  const std::size_t row_bytes = all == 0 ? 0 : array.size_bytes() / all;
  const std::size_t first = start * row_bytes;
  if (array.pinned) {
    array.on_host = array.on_host.slice(first, count * row_bytes);
  } else {
    array.on_device = array.on_device.slice(first, count * row_bytes);
  }
  array.shape[0] = count;
  return array;
}

Array slice_of(const Array& array, const nb::slice& rows) {
  const auto [start, stop, step, count] = rows.compute(rows_of(array));
  if (step != 1) throw InvalidArgument("a slice of a buffer cannot have a step");
  return rows_from(array, static_cast<std::size_t>(start), count);
}

Array row_of(const Array& array, nb::handle index) {
  const Py_ssize_t given = PyNumber_AsSsize_t(index.ptr(), PyExc_IndexError);
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  const auto all = static_cast<Py_ssize_t>(rows_of(array));
  if (given < -all || given >= all)
    throw nb::index_error(nb::str("a buffer of {} rows has no row {}").format(all, given).c_str());
  Array row = rows_from(array, static_cast<std::size_t>(given < 0 ? given + all : given), 1);
  row.shape.erase(row.shape.begin());
  return row;
}

Array indexed(const Array& array, const Any& index) {
  if (nb::isinstance<nb::slice>(index)) return slice_of(array, nb::borrow<nb::slice>(index));
  // To NumPy a bool is a mask, and not row 0 or 1.
  if (PyIndex_Check(index.ptr()) != 0 && !nb::isinstance<nb::bool_>(index))
    return row_of(array, index);
  throw nb::type_error(nb::str("a buffer takes one integer or slice, for its first axis, not {!r}")
                           .format(index)
                           .c_str());
}

Array reshaped(Array array, const nb::args& sizes) {
  if (sizes.empty()) throw nb::type_error("reshape takes a shape");
  // NumPy applies its own rules, to an array of as many elements that takes no memory.
  const std::size_t size = array.size_bytes() / array.dtype.bytes;
  const nb::object stand_in = numpy().attr("broadcast_to")(false, size);
  try {
    array.shape = sizes_from(stand_in.attr("reshape")(*sizes).attr("shape"));
  } catch (const nb::python_error& refusal) {
    if (!refusal.matches(PyExc_ValueError)) throw;
    throw InvalidArgument(nb::str(refusal.value()).c_str());
  }
  return array;
}

NumpyArray as_numpy(const Array& array, const Any& dtype, std::optional<bool> copy) {
  const bool converts = !dtype.is_none() && !array.dtype.object.equal(numpy().attr("dtype")(dtype));
  if (copy == false && (converts || !array.pinned))
    throw InvalidArgument("NumPy can have only pinned memory, as its own type, without a copy");
  const bool must_copy_again = copy == true && array.pinned;
  return NumpyArray(numpy().attr(must_copy_again ? "array" : "asarray")(to_numpy(array), dtype));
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
      .def("__getitem__", indexed, "rows"_a.none(),
           nb::sig("def __getitem__(self, rows: typing.SupportsIndex | slice, /) -> Buffer"))
      .def("reshape", reshaped,
           nb::sig("def reshape(self, *shape: int | collections.abc.Sequence[int]) -> Buffer"),
           "The same elements in another shape, of which one size may be -1.")
      .def("view", viewed_as, "dtype"_a, "shape"_a = nb::none(),
           "The same bytes as another type, by default in one dimension.")
      .def("to_numpy", to_numpy,
           "Waits for the work so far. Gives pinned memory itself, and a copy of the device's.")
      .def("__array__", as_numpy, "dtype"_a = nb::none(), "copy"_a = nb::none())
      .def_prop_ro("__cuda_array_interface__", cuda_array_interface,
                   nb::sig("def __cuda_array_interface__(self, /) -> dict[str, typing.Any]"))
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
