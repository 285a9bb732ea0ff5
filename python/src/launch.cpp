#include "launch.hpp"

#include <list>

#include "exchange.hpp"

namespace stoker::python {
namespace {

class Arguments {
 public:
  Arguments(const QueueRef& queue, KernelHandle& kernel, const nb::args& values)
      : queue_(queue), kernel_(kernel) {
    const std::vector<ParameterType>& types = kernel.parameter_types();
    all.reserve(values.size());
    for (const nb::handle value : values) {
      // With too many or too few, the library's message is the clearer one.
      const bool is_known = all.size() < types.size() && values.size() >= types.size();
      all.push_back(
          is_known || nb::isinstance<Local>(value)
              ? convert(value, is_known ? types[all.size()] : ParameterType{ParameterKind::local})
              : Argument(0));
    }
  }

  std::vector<Argument> all;

 private:
  Argument convert(nb::handle value, const ParameterType& expected) {
    if (nb::isinstance<Array>(value)) return from_array(nb::cast<const Array&>(value), expected);
    if (nb::isinstance<Variable>(value)) return nb::cast<const Variable&>(value);
    if (expected.kind == ParameterKind::value) return from_value(value, expected);
    if (nb::isinstance<Local>(value)) return nb::cast<Local>(value);
    if (nb::isinstance<Image>(value)) return nb::cast<Image>(value);
    if (nb::isinstance<Sampler>(value)) return nb::cast<Sampler>(value);
    if (expected.kind != ParameterKind::buffer) refuse(value, "");
    if (value.is_none()) return View<char>();
    if (!nb::hasattr(value, "__dlpack__") || nb::isinstance(value, numpy().attr("ndarray")))
      refuse(value, "; make a buffer with Queue.upload");
    return from_array(borrowed_.emplace_back(import_dlpack(queue_, Any(nb::borrow(value)))),
                      expected);
  }

  /// Bytes pass for anything, and anything for bytes. Signs may differ.
  Argument from_array(const Array& array, const ParameterType& expected) {
    const DType& type = array.dtype;
    const bool is_float = type.kind == 'f' || type.kind == 'c';
    const std::size_t bytes = type.kind == 'c' ? type.bytes / 2 : type.bytes;
    if (expected.kind == ParameterKind::buffer && expected.number_bytes > 1 && type.kind != 'V' &&
        bytes > 1 && (bytes != expected.number_bytes || is_float != (expected.number == 'f'))) {
      refuse(nb::cast(array), "; convert it, or use Buffer.view if its bytes are meant");
    }
    const bool is_buffer = expected.kind == ParameterKind::buffer;
    if (is_buffer && type.kind == 'V' && !expected.checked_record.is(type.object))
      check_record(nb::cast(array), type.object, expected);
    if (is_buffer && array.shape.size() > 1 && array.shape.back() == 3 &&
        bytes == expected.number_bytes && takes_three_lanes()) {
      refuse(nb::cast(array),
             "; a vector of three takes the room of four, so give it four columns, "
             "or use vload3");
    }
    return array.bytes_for(queue_);
  }

  /// A record for a pointer to plain numbers is left to the kernel to take apart.
  void check_record(nb::handle value, const nb::object& dtype, const ParameterType& expected) {
    if (expected.bytes != 0 && expected.bytes != expected.number_bytes &&
        !dtype.attr("names").is_none()) {
      nb::list fields;
      for (const Field& field : parameter().fields) {
        const ParameterType number =
            parameter_type({.name = "", .declaration = "", .scalar_type = field.scalar_type});
        fields.append(nb::make_tuple(field.name, field.offset, number.number_bytes,
                                     number.number == 'f', field.count));
      }
      const nb::object difference =
          nb::module_::import_("stoker._records").attr("difference")(dtype, expected.bytes, fields);
      if (!difference.is_none()) {
        refuse(value, nb::str(": {}. NumPy packs a record unless its type is made with align=True, "
                              "and a vector is aligned to its whole size")
                          .format(difference)
                          .c_str());
      }
    }
    expected.checked_record = dtype;
  }

  bool takes_three_lanes() {
    const std::vector<Field>& fields = parameter().fields;
    return fields.size() == 1 && fields[0].name.empty() && fields[0].count == 3 &&
           parameter().bytes % 3 != 0;
  }

  Argument from_value(nb::handle value, const ParameterType& expected) {
    const bool is_scalar = expected.number != 0 && expected.bytes == expected.number_bytes;
    if (is_scalar && expected.number != 'f') return from_whole_number(value, expected);
    if (is_scalar && expected.bytes > 2) {
      const double number = PyFloat_AsDouble(value.ptr());
      if (PyErr_Occurred() != nullptr) refuse(value, "");
      return expected.bytes == 4 ? Argument(static_cast<float>(number)) : Argument(number);
    }
    if (expected.number == 0 && PyObject_CheckBuffer(value.ptr()) == 0)
      refuse(value, "; give its exact type, as a NumPy scalar or record, or as bytes");
    if (expected.number == 0) {
      const nb::object dtype = nb::getattr(value, "dtype", nb::none());
      if (!dtype.is_none() && !expected.checked_record.is(dtype))
        check_record(value, dtype, expected);
    }
    const std::string type = expected.number + std::to_string(expected.number_bytes);
    const HostBytes bytes(expected.number == 0 ? value : as_array(value, nb::str(type.c_str())),
                          false);
    // A vector of three takes the room of four.
    std::string padded(bytes.span().begin(), bytes.span().end());
    if (padded.size() == 3 * expected.number_bytes && takes_three_lanes())
      padded.resize(expected.bytes);
    return Argument::from_bytes(padded.data(), padded.size());
  }

  Argument from_whole_number(nb::handle value, const ParameterType& expected) {
    const nb::object whole = nb::steal(PyNumber_Index(value.ptr()));
    if (!whole.is_valid()) refuse(value, "");
    const std::uint64_t bits = expected.number == 'u' ? PyLong_AsUnsignedLongLong(whole.ptr())
                                                      : PyLong_AsLongLong(whole.ptr());
    const std::size_t width = 8 * expected.bytes;
    const std::uint64_t from_least = expected.number == 'u' ? bits : bits + (1ULL << (width - 1));
    if (PyErr_Occurred() != nullptr || (width < 64 && from_least >> width != 0))
      refuse(value, ", which cannot hold it");
    return Argument::from_bytes(&bits, expected.bytes);
  }

  const Parameter& parameter() { return kernel_.kernel.parameters()[all.size()]; }

  [[noreturn]] void refuse(nb::handle value, const char* remedy) {
    PyErr_Clear();
    const nb::str message =
        nb::str("cannot launch {}: argument {} is {!r:.60}, but it is declared as `{}`{}")
            .format(kernel_.kernel.name(), all.size() + 1, value, parameter().declaration, remedy);
    throw InvalidArgument(message.c_str());
  }

  const QueueRef& queue_;
  KernelHandle& kernel_;
  std::list<Array> borrowed_;
};

}  // namespace

void launch(const QueueRef& queue, AnyKernel& any, const Sizes& range, const nb::args& values,
            const std::optional<Sizes>& group, const std::optional<Sizes>& offset) {
  KernelHandle& kernel = any.on(queue.p);
  const Range items =
      offset ? range_from(range).starting_at(range_from(*offset)) : range_from(range);
  const std::optional<Group> shape =
      group ? std::optional(Group(range_from(*group))) : std::nullopt;
  const Arguments arguments(queue, kernel, values);
  const nb::gil_scoped_release released;
  shape ? queue.p->launch_list(kernel.kernel, items, *shape, arguments.all)
        : queue.p->launch_list(kernel.kernel, items, arguments.all);
}

}  // namespace stoker::python
