#include "array.hpp"
#include "programs.hpp"

namespace stoker::python {
namespace {

using Knobs = std::vector<std::pair<std::string, std::vector<std::string>>>;

std::optional<AnyProgram> program_of(const Candidate& candidate) {
  return std::optional<AnyProgram>(candidate.program);
}

/// OpenCL C's name for a number of NumPy's, by the letter of its kind and its size.
std::optional<std::string> scalar_type(char kind, std::size_t bytes) {
  static const std::map<std::string, std::string> kNames{
      {"i1", "char"},  {"i2", "short"},  {"i4", "int"},   {"i8", "long"},
      {"u1", "uchar"}, {"u2", "ushort"}, {"u4", "uint"},  {"u8", "ulong"},
      {"f2", "half"},  {"f4", "float"},  {"f8", "double"}};
  const auto found = kNames.find(kind + std::to_string(bytes));
  return found == kNames.end() ? std::nullopt : std::optional(found->second);
}

/// Adds the numbers inside `count` elements of a NumPy type, which start at `offset`. What is not a
/// number that a device has counts as bytes.
void add_fields(nb::handle dtype, std::size_t offset, std::size_t count,
                std::vector<Field>& fields) {
  const auto bytes = nb::cast<std::size_t>(dtype.attr("itemsize"));
  if (bytes == 0) return;
  if (const nb::object array = dtype.attr("subdtype"); !array.is_none()) {
    const nb::object element = array[0];
    const std::size_t length = bytes / nb::cast<std::size_t>(element.attr("itemsize"));
    return add_fields(element, offset, count * length, fields);
  }
  if (const nb::object names = dtype.attr("names"); !names.is_none()) {
    for (std::size_t at = 0; at < count; ++at) {
      for (const nb::handle name : names) {
        const nb::object field = dtype.attr("fields")[name];
        add_fields(field[0], offset + at * bytes + nb::cast<std::size_t>(field[1]), 1, fields);
      }
    }
    return;
  }
  const char kind = nb::cast<std::string>(dtype.attr("kind"))[0];
  const std::size_t parts = kind == 'c' ? 2 : 1;
  const auto number = scalar_type(kind == 'c' ? 'f' : kind, bytes / parts);
  fields.push_back({"", number.value_or("uchar"), offset, count * (number ? parts : bytes)});
}

Checked as_checked(const Array& buffer, const QueueRef& queue) {
  std::vector<Field> fields;
  add_fields(buffer.dtype.object, 0, 1, fields);
  return untyped::checked(buffer.bytes_for(queue), buffer.dtype.bytes, fields);
}

/// An error of Stoker's fails one candidate, and any other ends the search.
void run_candidate(const nb::callable& run, const Candidate& candidate) {
  const nb::gil_scoped_acquire gil;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    run(candidate.configuration.values, program_of(candidate));
  } catch (const nb::python_error& error) {
    const nb::module_ core = nb::module_::import_("stoker._core");
    const std::string message = nb::str(error.value()).c_str();
    // Python has no class of its own for a forbidden fallback, which is not the candidate's fault.
    if (message.starts_with("STOKER_FALLBACK")) throw;
    if (error.matches(core.attr("BuildError"))) throw BuildError(message);
    if (error.matches(core.attr("Error"))) throw Error(message);
    throw;
  }
}

Tuned search(const QueueRef& queue, const std::string& name, const Knobs& knobs,
             const std::vector<std::string>& constraints, const Sizes& size,
             const std::optional<AnySource>& source, const Defines& defines, const Folders& folders,
             std::string_view math, const nb::callable& run, const std::vector<Array>& buffers,
             const std::function<void()>& reference, double tolerance, std::size_t evaluations,
             double seconds, std::uint64_t seed, const std::function<void(Trial)>& on_trial,
             bool check_writes) {
  TuningProblem problem{.name = name,
                        .space = {{}, constraints},
                        .size = range_from(size),
                        .source = source ? std::optional(source_from(*source)) : std::nullopt,
                        .options = options_from(defines, folders, math),
                        .run = [&](const Candidate& candidate) { run_candidate(run, candidate); },
                        .reference = reference,
                        .tolerance = tolerance,
                        .budget = {evaluations, seconds},
                        .seed = seed,
                        .on_trial = on_trial,
                        .check_writes = check_writes};
  for (const auto& [knob, values] : knobs) problem.space.knobs.emplace_back(knob, values);
  for (const Array& buffer : buffers) problem.buffers.push_back(as_checked(buffer, queue));
  const nb::gil_scoped_release released;
  return autotune(*queue.p, problem);
}

void set_mode(std::string_view mode) {
  if (mode == "on") return set_tuning(TuningMode::on);
  if (mode == "stored") return set_tuning(TuningMode::stored);
  if (mode == "off") return set_tuning(TuningMode::off);
  throw InvalidArgument("tuning is on, stored or off, not '" + std::string(mode) + "'");
}

}  // namespace

void bind_tuning(nb::module_& module) {
  module.def("set_tuning", set_mode, "mode"_a,
             "Sets the mode to `on`, `stored` or `off`, in place of STOKER_TUNE.");
  module.def("export_tuning", export_tuning, WithoutGil(), "Every finished result, as JSON.");
  module.def("load_tuning", load_tuning, "document"_a, WithoutGil(),
             "Lets this process use what `export_tuning` gave, where the user has no result.");
  nb::class_<Trial>(module, "RawTrial")
      .def_prop_ro("texts", [](const Trial& self) { return self.configuration.values; })
      .def_prop_ro("outcome", [](const Trial& self) { return to_string(self.outcome); })
      .def_ro("seconds", &Trial::seconds)
      .def_ro("message", &Trial::message);
  nb::class_<Tuned>(module, "RawTuned")
      .def_prop_ro("texts", [](const Tuned& self) { return self.configuration.values; })
      .def_prop_ro("program", [](const Tuned& self) { return program_of(self); })
      .def_ro("seconds", &Tuned::seconds)
      .def_ro("default_seconds", &Tuned::default_seconds)
      .def_ro("trials", &Tuned::trials);
  module.def("search", search, "queue"_a, "name"_a, "knobs"_a, "constraints"_a, "size"_a,
             "source"_a.none(), "defines"_a, "include_dirs"_a, "math"_a, "run"_a, "buffers"_a,
             "reference"_a.none(), "tolerance"_a, "evaluations"_a, "seconds"_a, "seed"_a,
             "on_trial"_a.none(), "check_writes"_a);
}

}  // namespace stoker::python
