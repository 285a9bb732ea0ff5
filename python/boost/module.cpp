// The extension module that stoker.boost is written on. None of it is public. It takes the core
// module's devices, queues, buffers and communicators, whose types nanobind shares between them.

#include <nanobind/ndarray.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>

#include <thread>

#include "array.hpp"
#include "collectives.hpp"
#include "gil_hooks.hpp"
#include "model/explainer.hpp"
#include "model/format.hpp"
#include "text/data_file.hpp"
#include "train/trainer.hpp"

namespace stoker::python {
namespace {

using namespace stoker::boost;

template <class T>
using Values = nb::ndarray<nb::numpy, const T, nb::c_contig, nb::device::cpu>;
using Results = nb::ndarray<nb::numpy, float, nb::c_contig, nb::device::cpu>;

template <class T>
std::span<const T> span_of(const std::optional<Values<T>>& values) {
  return values ? std::span(values->data(), values->size()) : std::span<const T>();
}

/// Floats in the host's memory, or in a buffer whose work is finished.
using Numbers = std::variant<Values<float>, Array>;

GivenGradients::Numbers view_of(const Numbers& numbers) {
  if (const auto* array = std::get_if<Array>(&numbers))
    return untyped::view_as<float>(array->on_device);
  return span_of(std::optional(std::get<Values<float>>(numbers)));
}

/// A Part that keeps its arrays alive.
struct PyPart {
  [[nodiscard]] Part part() const {
    Matrix matrix{rows, width, {}, span_of(row_starts), span_of(columns)};
    if (const auto view = view_of(values); std::holds_alternative<View<float>>(view)) {
      matrix.on_device = {rows, width, std::get<View<float>>(view)};
    } else {
      matrix.values = std::get<std::span<const float>>(view);
    }
    return {matrix,
            span_of(labels),
            span_of(weights),
            order,
            0,
            labels && labels->ndim() == 2 ? labels->shape(1) : 1,
            span_of(base_margins),
            span_of(query_starts)};
  }

  std::size_t rows, width;
  Numbers values;
  std::optional<Values<std::int64_t>> row_starts;
  std::optional<Values<std::int32_t>> columns;
  std::optional<Values<float>> labels, weights;
  std::uint64_t order;
  std::optional<Values<float>> base_margins;
  std::optional<Values<std::uint32_t>> query_starts;
};

Table table_of(const std::vector<const PyPart*>& held, std::size_t width,
               const Communicator& ranks) {
  std::vector<Part> parts;
  for (const PyPart* part : held) parts.push_back(part->part());
  return {parts, width, ranks};
}

template <class T>
nb::ndarray<nb::numpy, T> as_array(std::vector<T> values) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* it) noexcept { delete static_cast<std::vector<T>*>(it); });
  return {kept->data(), {kept->size()}, owner};
}

/// The rows' arrays, and a model that holds the features and the names of any text labels.
nb::tuple read_file(const std::filesystem::path& path, const std::string& target) {
  Model model;
  Reading reading;
  reading.target = target;
  reading.threads = std::max(std::thread::hardware_concurrency(), 1U);
  DataFile data = without_gil([&] { return read_data(path, reading, model); });
  return nb::make_tuple(std::move(model), as_array(std::move(data.values)),
                        as_array(std::move(data.row_starts)), as_array(std::move(data.columns)),
                        as_array(std::move(data.labels)), as_array(std::move(data.qids)));
}

std::optional<GivenGradients> given_by(const std::optional<Numbers>& gradients,
                                       const std::optional<Numbers>& hessians) {
  if (!gradients || !hessians) return std::nullopt;
  return GivenGradients{view_of(*gradients), view_of(*hessians)};
}

/// The first table is for training, and the others are the sets. None stands for the first.
void start_trainer(Trainer* trainer, const Device& device, const Any& communicator,
                   const Task& task,
                   const std::vector<std::optional<std::vector<const PyPart*>>>& held) {
  const Communicator ranks = communicator.is_none()
                                 ? Communicator()
                                 : nb::cast<const PyCommunicator&>(communicator).communicator;
  const nb::gil_scoped_release released;
  std::deque<Table> tables;
  std::vector<const Table*> all;
  for (const auto& own : held)
    all.push_back(own ? &tables.emplace_back(table_of(*own, task.start.features.size(), ranks))
                      : all.at(0));
  new (trainer) Trainer(device, ranks, task, *all.at(0), {all.begin() + 1, all.end()});
}

/// For each feature, the least value or the category of each bin that training would give it.
std::vector<std::vector<float>> find_bins(const Device& device, const PyPart& part,
                                          const std::vector<Feature>& features,
                                          const Parameters& parameters) {
  const Engine engine(device, {}, parameters.threads);
  const Bins bins(engine, table_of({&part}, part.width, {}), features, parameters);
  std::vector<std::vector<float>> all(part.width);
  for (const layout::Feature& feature : bins.features) {
    const auto own = std::span(bins.edges).subspan(feature.first_edge, feature.bins);
    all[feature.source].assign(own.begin(), own.end());
  }
  return all;
}

/// The features that the model splits by codes for which it has no names.
std::set<std::size_t> split_by_codes(const Model& model) {
  std::set<std::size_t> found;
  for (const Tree& tree : model.trees) {
    for (const TreeNode& node : tree.nodes) {
      if (node.left == 0) continue;
      const Feature& feature = model.features[node.feature];
      if (feature.is_categorical() && feature.categories.empty()) found.insert(node.feature);
    }
  }
  return found;
}

void bind_model(nb::module_& module) {
  nb::class_<Feature>(module, "_Feature")
      .def(nb::init<std::string, std::string, std::vector<std::string>, bool>())
      .def_rw("name", &Feature::name)
      .def_rw("type", &Feature::type)
      .def_prop_ro("categories",
                   [](const Feature& self) {
                     std::vector<nb::bytes> names;
                     for (const std::string& name : self.categories)
                       names.emplace_back(name.data(), name.size());
                     return names;
                   })
      .def_ro("may_have_cut_names", &Feature::may_have_cut_names)
      .def_ro("has_integer_names", &Feature::has_integer_names);
  const auto encode = [](const Model& self, bool as_json) {
    const std::string bytes = without_gil(
        [&] { return encode_model(self, as_json ? Encoding::json : Encoding::ubjson); });
    return nb::bytes(bytes.data(), bytes.size());
  };
  const auto decode = [](const nb::bytes& bytes) {
    const std::string_view view(bytes.c_str(), bytes.size());
    return without_gil([&] { return decode_model(view, "the buffer"); });
  };
  nb::class_<Model>(module, "_Model")
      .def(nb::init<>())
      .def(nb::init<const Model&>())
      .def_rw("features", &Model::features, nb::rv_policy::copy)
      .def_rw("attributes", &Model::attributes)
      .def_prop_rw(
          "classes",
          [](const Model& self) { return std::pair(self.classes.names, self.classes.are_numbers); },
          [](Model& self, const std::pair<std::vector<std::string>, bool>& classes) {
            self.classes = {classes.first, classes.second};
          })
      .def_prop_ro("objective", [](const Model& self) { return self.objective.name; })
      .def_ro("base_scores", &Model::base_scores)
      .def_ro("folded_scores", &Model::folded_scores)
      .def_prop_ro("width", [](const Model& self) { return self.features.size(); })
      .def("split_by_codes", split_by_codes)
      .def_prop_ro("outputs", &Model::outputs)
      .def_prop_ro("rounds", &Model::rounds)
      .def_prop_ro("trees", [](const Model& self) { return self.trees.size(); })
      .def("slice", &Model::slice)
      .def("importance", &Model::importance)
      .def("encode", encode)
      .def_static("decode", decode)
      .def("save", save_model, WithoutGil())
      .def_static("load", load_model, WithoutGil());
}

std::vector<std::string> names_of(const std::vector<Metric>& metrics) {
  std::vector<std::string> names(metrics.size());
  std::ranges::transform(metrics, names.begin(), &Metric::name);
  return names;
}

void bind_training(nb::module_& module) {
  using Floats = std::optional<Values<float>>;
  using Given = std::optional<Numbers>;
  nb::class_<PyPart>(module, "_Part")
      .def(nb::init<std::size_t, std::size_t, Numbers, std::optional<Values<std::int64_t>>,
                    std::optional<Values<std::int32_t>>, Floats, Floats, std::uint64_t, Floats,
                    std::optional<Values<std::uint32_t>>>(),
           "rows"_a, "width"_a, "values"_a, "row_starts"_a.none(), "columns"_a.none(),
           "labels"_a.none(), "weights"_a.none(), "order"_a, "base_margins"_a.none(),
           "query_starts"_a.none());
  nb::class_<Parameters>(module, "_Parameters")
      .def(nb::init<const Assignments&>())
      .def_ro("device", &Parameters::device)
      .def_ro("eta", &Parameters::eta)
      .def_ro("parallel_trees", &Parameters::parallel_trees)
      .def_ro("updates", &Parameters::updates)
      .def_ro("max_bin", &Parameters::max_bin)
      .def("metrics_for", [](const Parameters& self,
                             const Model& start) { return names_of(metrics_for(self, start)); })
      .def("growth", &Parameters::growth)
      .def_prop_ro(
          "objective",
          [](const Parameters& self) { return self.objective ? self.objective->name : ""; })
      .def_ro("rounds", &Parameters::rounds)
      .def_ro("early_stopping_rounds", &Parameters::early_stopping_rounds);
  nb::class_<Task>(module, "_Task")
      .def(
          nb::init<Parameters, Model, std::size_t, std::size_t, std::optional<Model>, bool, bool>(),
          "parameters"_a, "start"_a, "rounds"_a, "early_stopping_rounds"_a, "checkpoint"_a.none(),
          "keeps_checkpoints"_a, "has_own_objective"_a)
      .def_rw("original", &Task::original, nb::for_setter(nb::arg().none()));
  const auto add_round = [](Trainer& self, const Given& gradients, const Given& hessians) {
    return without_gil([&] { return self.add_round(given_by(gradients, hessians)); });
  };
  const auto grow_round = [](Trainer& self, const Given& gradients, const Given& hessians) {
    const nb::gil_scoped_release released;
    self.grow_round(given_by(gradients, hessians));
  };
  const auto add_set = [](Trainer& self, const PyPart& part, bool is_training) {
    return without_gil(
        [&] { return self.add_set(table_of({&part}, part.width, {}), is_training); });
  };
  const auto predictions = [](const Trainer& self, std::optional<std::size_t> set,
                              bool as_margins) {
    return as_array(without_gil([&] { return self.predictions(set, as_margins); }));
  };
  nb::class_<Trainer>(module, "_Trainer")
      .def("__init__", start_trainer, "device"_a, "ranks"_a.none(), "task"_a, "tables"_a)
      .def_prop_ro("is_done", &Trainer::is_done)
      .def_prop_ro("streams", &Trainer::streams)
      .def_prop_ro("updates", &Trainer::updates)
      .def_prop_ro("round", &Trainer::round)
      .def_prop_ro("metrics", [](const Trainer& self) { return names_of(self.metrics()); })
      .def_prop_ro("outputs", &Trainer::outputs)
      .def("add_round", add_round, "gradients"_a.none(), "hessians"_a.none())
      .def("grow_round", grow_round, "gradients"_a.none(), "hessians"_a.none())
      .def("set_eta", &Trainer::set_eta)
      .def("add_set", add_set)
      .def("scores", &Trainer::scores, WithoutGil())
      .def("predictions", predictions, "set"_a.none(), "as_margins"_a)
      .def("model", &Trainer::model, WithoutGil())
      .def("checkpoint", &Trainer::checkpoint, WithoutGil());
}

void predict_on_host(const Predictor& self, const Queue& queue, const PyPart& held, bool as_margins,
                     const Results& results) {
  if (results.size() != held.rows * self.outputs())
    throw InvalidArgument("the results do not fit the rows");
  const nb::gil_scoped_release released;
  self.predict(queue, held.part().matrix, span_of(held.base_margins), as_margins,
               {results.data(), results.size()});
}

void predict_on_device(const Predictor& self, const QueueRef& queue, const Array& raw,
                       bool as_margins, const Array& results) {
  const auto floats = [&](const Array& array) {
    return untyped::view_as<float>(array.bytes_for(queue));
  };
  const View<float> from = floats(raw), to = floats(results);
  const Cells cells{raw.shape.at(0), raw.shape.at(1), from};
  const nb::gil_scoped_release released;
  self.predict(*queue.p, cells, {}, as_margins, to);
}

void bind_explaining(nb::module_& module) {
  nb::enum_<Explanation>(module, "_Explanation")
      .value("leaves", Explanation::leaves)
      .value("contributions", Explanation::contributions)
      .value("approximate_contributions", Explanation::approximate_contributions)
      .value("interactions", Explanation::interactions);
  const auto explain = [](const Explainer& self, const Queue& queue, const PyPart& held,
                          const Results& results) {
    if (results.size() != held.rows * self.cells())
      throw InvalidArgument("the results do not fit the rows");
    const nb::gil_scoped_release released;
    self.explain(queue, held.part().matrix, span_of(held.base_margins),
                 {results.data(), results.size()});
  };
  nb::class_<Explainer>(module, "_Explainer")
      .def(nb::init<const Device&, const Model&, Explanation>(), WithoutGil())
      .def_prop_ro("cells", &Explainer::cells)
      .def("explain", explain);
}

}  // namespace
}  // namespace stoker::python

NB_MODULE(_trees, module) {
  using namespace stoker;
  using namespace stoker::python;
  // This imports the core module, which must have registered its types before they are used here.
  const auto hooks =
      nb::cast<nb::capsule>(nb::module_::import_("stoker._core").attr("gil_hooks")());
  gil_hooks = *static_cast<const GilHooks*>(hooks.data(kGilHooksCapsule));
  bind_model(module);
  bind_training(module);
  bind_explaining(module);
  module.def("_find_bins", find_bins, WithoutGil());
  module.def("_read_file", stoker::python::read_file);
  module.def("_write_atomically", [](const std::filesystem::path& path, const nb::bytes& bytes) {
    write_atomically(path, {bytes.c_str(), bytes.size()});
  });
  nb::class_<Predictor>(module, "_Predictor")
      .def(nb::init<const Device&, const Model&>(), WithoutGil())
      .def("on_host", predict_on_host)
      .def("on_device", predict_on_device);
}
