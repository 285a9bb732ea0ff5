#include "pickling.hpp"
#include "shutdown.hpp"
#include "waiting.hpp"

namespace stoker::python {

std::vector<std::size_t> sizes_from(nb::handle sizes) {
  const auto size_from = [](nb::handle number) {
    const Py_ssize_t size = PyNumber_AsSsize_t(number.ptr(), PyExc_OverflowError);
    if (PyErr_Occurred() != nullptr) throw nb::python_error();
    if (size < 0) throw InvalidArgument("a size cannot be negative");
    return static_cast<std::size_t>(size);
  };
  if (PySequence_Check(sizes.ptr()) == 0) return {size_from(sizes)};
  std::vector<std::size_t> all;
  for (const nb::handle size : sizes) all.push_back(size_from(size));
  return all;
}

Range range_from(nb::handle sizes) {
  const std::vector<std::size_t> all = sizes_from(sizes);
  if (all.empty() || all.size() > 3)
    throw InvalidArgument("a range or group has one to three sizes");
  if (all.size() == 3) return {all[0], all[1], all[2]};
  return all.size() == 2 ? Range{all[0], all[1]} : Range{all[0]};
}

std::shared_ptr<nb::object> shared(nb::object value) {
  return {new nb::object(std::move(value)), [](nb::object* dropped) {
            if (!nb::is_alive()) return;
            try {
              const BackgroundGil gil;
              delete dropped;
            } catch (const Error&) {
              // The process is about to end.
            }
          }};
}

namespace {

template <class Thrown>
nb::handle add_error(nb::module_& module, const char* name, nb::handle bases, const char* doc) {
  const std::string full_name = nb::cast<std::string>(module.attr("__name__")) + "." + name;
  PyObject* type = PyErr_NewExceptionWithDoc(full_name.c_str(), doc, bases.ptr(), nullptr);
  module.attr(name) = nb::handle(type);
  const auto translate = [](const std::exception_ptr& thrown, void* as) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Thrown& error) {
      // A compiler's log need not be UTF-8, and this replaces what is not.
      PyErr_Format(static_cast<PyObject*>(as), "%s", error.what());
    }
  };
  nb::register_exception_translator(translate, type);
  return type;
}

}  // namespace

void bind_errors(nb::module_& module) {
  const nb::handle error =
      add_error<Error>(module, "Error", PyExc_RuntimeError, "The base of Stoker's errors.");
  const auto also = [&](nb::handle built_in) { return nb::make_tuple(error, built_in); };
  add_error<InvalidArgument>(module, "InvalidArgument", also(PyExc_ValueError),
                             "The call was wrong and did nothing.");
  add_error<OutOfMemory>(module, "OutOfMemory", also(PyExc_MemoryError),
                         "An allocation did not fit. The pool stays usable.");
  add_error<BuildError>(module, "BuildError", error,
                        "A kernel did not compile. The message is the compiler's log.");
  add_error<DeviceError>(module, "DeviceError", error, "The driver failed.");
  add_error<CollectiveError>(module, "CollectiveError", error,
                             "Another rank failed, died or did not come in time.");
}

}  // namespace stoker::python

NB_MODULE(_core, module) {
  using namespace stoker::python;
  // Pools live as long as the process, and so do their handlers.
  nb::set_leak_warnings(false);
  module.attr("version") = STOKER_VERSION;
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(BackgroundGil::refuse_from_now));
  prepare_for_shutdown(module);
  bind_errors(module);
  bind_devices(module);
  bind_checks(module);
  bind_buffers(module);
  bind_queues(module);
  bind_algorithms(module);
  bind_random(module);
  bind_images(module);
  bind_libraries(module);
  bind_tuning(module);
  bind_batching(module);
  bind_placement(module);
  bind_collectives(module);
  bind_pickling(module);
}
