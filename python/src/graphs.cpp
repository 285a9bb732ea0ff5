#include "numbers.hpp"

namespace stoker::python {
namespace {

struct PyGraph {
  Graph graph;
  UsedStorage used;
  nb::object last_queue;  ///< which all of those know as a user
};

using Replacements = std::vector<std::pair<Array, Array>>;

PyGraph capture(const QueueRef& queue, const nb::typed<nb::callable, Any()>& work) {
  UsedStorage used;
  Graph graph = queue.p->capture([&] {
    const std::unique_ptr<UsedStorage, void (*)(UsedStorage*)> reset(
        being_captured = &used, [](UsedStorage* /*used*/) { being_captured = nullptr; });
    work();
  });
  return {std::move(graph), std::move(used), nb::borrow(queue.h)};
}

Replacement replacement_from(const QueueRef& queue, const Array& captured, const Array& instead) {
  if (!captured.dtype.object.equal(instead.dtype.object) || captured.shape != instead.shape ||
      captured.pinned != instead.pinned) {
    throw InvalidArgument(nb::str("cannot replay with {!r} in place of {!r}; they must have one "
                                  "type, shape and kind of memory")
                              .format(instead, captured)
                              .c_str());
  }
  instead.storage->note_user(queue.h);
  if (captured.pinned) return {captured.on_host, instead.on_host};
  return {captured.on_device, instead.on_device};
}

void replay(const QueueRef& queue, PyGraph& graph, const Replacements& pairs) {
  if (!graph.last_queue.is(queue.h) || being_captured != nullptr) {
    for (const std::weak_ptr<Storage>& used : graph.used.all) {
      if (const auto storage = used.lock()) storage->note_user(queue.h);
    }
    graph.last_queue = nb::borrow(queue.h);
  }
  std::vector<Replacement> replacements;
  replacements.reserve(pairs.size());
  for (const auto& [captured, instead] : pairs)
    replacements.push_back(replacement_from(queue, captured, instead));
  const nb::gil_scoped_release released;
  queue.p->replay(graph.graph, replacements);
}

/// NumPy would round a float to an integer, and take an array, with no word.
Number number_of_type(nb::handle value, NumberType type) {
  const DType dtype = numpy_type(type);
  const nb::object exact =
      nb::steal(dtype.kind == 'f' ? PyNumber_Float(value.ptr()) : PyNumber_Index(value.ptr()));
  if (!exact.is_valid()) throw nb::python_error();
  return {HostBytes(as_array(exact, dtype.object), false).span().data(), type};
}

void bind_variable(nb::module_& module) {
  const auto construct = [](Variable* self, const Any& value, const DTypeLike& dtype) {
    new (self) Variable(number_of_type(value, number_type(DType(dtype), "a variable")));
  };
  const auto dtype = [](const Variable& self) {
    return Any(numpy_type(self.value().type()).object);
  };
  const auto value = [dtype](const Variable& self) {
    const Number number = self.value();
    const nb::bytes bytes(number.data(), size_of(number.type()));
    return Any(numpy().attr("frombuffer")(bytes, dtype(self))[0]);
  };
  const auto set = [](const Variable& self, const Any& to) {
    self.set(number_of_type(to, self.value().type()));
  };
  nb::class_<Variable>(module, "Variable",
                       "A number that can be changed between the replays of a graph. It stands "
                       "for an argument of a launch, or an operand of an expression.")
      .def("__init__", construct, "value"_a, "dtype"_a)
      .def_prop_ro("dtype", dtype)
      .def_prop_rw("value", value, set);
}

}  // namespace

void bind_graphs(nb::module_& module, nb::class_<Queue>& queue) {
  bind_variable(module);
  const nb::class_<PyGraph> graph(module, "Graph", "Work that `Queue.capture` has recorded.");
  queue
      .def("capture", capture, "work"_a,
           "Calls `work`, and records what it gives this queue in place of running it.")
      .def("replay", replay, "graph"_a, "replacements"_a = Replacements(),
           "Runs a graph. Each replacement is a buffer that it uses, and one to use in its place.")
      .def_prop_ro("is_capturing", &Queue::is_capturing);
}

}  // namespace stoker::python
