#pragma once

#include <nanobind/stl/variant.h>

#include "bindings.hpp"

namespace stoker::python {

/// What a launch from Python needs to know of a parameter.
struct ParameterType {
  ParameterKind kind;
  char number = 0;  ///< NumPy's letter for the kind of its numbers, or 0 if it has none
  std::size_t number_bytes = 0;
  std::size_t bytes = 0;
  mutable nb::object checked_record{};  ///< the NumPy type that last matched its struct
};

ParameterType parameter_type(const Parameter& parameter);

class KernelHandle {
 public:
  KernelHandle(Program program, std::string_view name)
      : program_(std::move(program)), kernel(program_.kernel(name)) {}

  /// Waits for the build the first time.
  const std::vector<ParameterType>& parameter_types();
  const Kernel& built() {
    parameter_types();
    return kernel;
  }

 private:
  Program program_;
  std::optional<std::vector<ParameterType>> parameter_types_;

 public:
  const Kernel kernel;
};

using AnySource = std::variant<std::string, std::filesystem::path, Source>;
using Defines = std::map<std::string, std::variant<std::int64_t, double, std::string>>;
using Folders = std::vector<std::filesystem::path>;

/// A string is the text, and a path is read.
Source source_from(const AnySource& source);
BuildOptions options_from(const Defines& defines, Folders include_dirs, std::string_view math);

}  // namespace stoker::python
