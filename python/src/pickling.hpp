#pragma once

#include "bindings.hpp"

namespace stoker::python {

/// A pickle's state is the pair of this version and a dict of plain values. Later releases must
/// read every earlier version.
constexpr int kPickleVersion = 1;

/// The dict of a state. Throws Error if it is not one that this release can read.
nb::dict pickled_fields(nb::handle state);
/// What `__reduce__` returns for an object with these fields. It suits every protocol.
nb::tuple reduced(nb::handle self, const nb::dict& fields);

/// `save` gives a T's fields as a dict, and `load` makes a T from them.
template <class T, class Save, class Load>
void def_pickling(Save save, Load load) {
  auto type = nb::borrow<nb::class_<T>>(nb::type<T>());
  type.def(
      "__reduce__", [=](nb::pointer_and_handle<T> self) { return reduced(self.h, save(*self.p)); },
      nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
  type.def("__setstate__", [=](T& self, nb::handle state) {
    try {
      new (&self) T(load(pickled_fields(state)));
    } catch (const nb::cast_error&) {
      throw Error("this pickle of Stoker's is damaged: a field has the wrong type");
    }
  });
}

/// A dict's field as a C++ value.
template <class Value>
Value field(const nb::dict& fields, const char* name) {
  if (!fields.contains(name))
    throw Error(std::string("this pickle of Stoker's is damaged: it has no ") + name);
  return nb::cast<Value>(fields[name]);
}

/// Lets the classes that are plain values be pickled, and has the others say why they cannot be.
/// Call it once all are bound.
void bind_pickling(nb::module_& module);

}  // namespace stoker::python
