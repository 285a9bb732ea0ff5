#include <nanobind/stl/variant.h>

#include "builds.hpp"

namespace stoker::python {
namespace {

/// A compiler quotes the user's source and paths, which need not be UTF-8.
template <class Owner>
auto as_text(std::string Owner::*member) {
  return [member](const Owner& self) {
    const std::string& bytes = self.*member;
    return nb::cast<nb::str>(
        nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace"));
  };
}

BuildCheck check_source(const AnySource& source, std::string_view target, const Defines& defines,
                        const Folders& include_dirs, std::string_view math,
                        const std::vector<std::string>& compiler_options) {
  const BuildOptions options = options_from(defines, include_dirs, math);
  return without_gil(
      [&] { return check_build(source_from(source), target, options, compiler_options); });
}

}  // namespace

void bind_checks(nb::module_& module) {
  nb::class_<Diagnostic>(module, "Diagnostic", "One reason why a source would not build or run.")
      .def_prop_ro("file", as_text(&Diagnostic::file))
      .def_ro("line", &Diagnostic::line, "0 if the compiler names none.")
      .def_prop_ro("message", as_text(&Diagnostic::message));
  nb::class_<CheckedKernel>(
      module, "CheckedKernel",
      "What one kernel would use. A figure is None if the compiler gives none.")
      .def_ro("name", &CheckedKernel::name)
      .def_ro("ok", &CheckedKernel::ok)
      .def_ro("registers", &CheckedKernel::registers)
      .def_ro("local_memory_bytes", &CheckedKernel::local_memory_bytes)
      .def_ro("private_memory_bytes", &CheckedKernel::private_memory_bytes);
  nb::class_<BuildCheck>(module, "BuildCheck",
                         "What `check_build` found. It is true if the source builds.")
      .def_ro("target", &BuildCheck::target)
      .def_ro("compiler", &BuildCheck::compiler)
      .def_ro("errors", &BuildCheck::errors)
      .def_ro("kernels", &BuildCheck::kernels)
      .def_prop_ro("log", as_text(&BuildCheck::log))
      .def_prop_ro("ok", &BuildCheck::ok)
      .def("__bool__", &BuildCheck::ok);
  module.def("check_build", check_source, "source"_a, "target"_a, nb::kw_only(),
             "defines"_a = Defines(), "include_dirs"_a = Folders(), "math"_a = "standard",
             "compiler_options"_a = std::vector<std::string>(),
             "Compiles a source for a GPU that need not be there, such as 'amd:gfx1030'.");
}

}  // namespace stoker::python
