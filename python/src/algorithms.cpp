// The algorithms, with every output given. The package's Python modules make the outputs, and
// bring expressions into the form that is read here.

#include "numbers.hpp"

namespace stoker::python {
namespace {

/// A mask of NumPy's is bytes of 0 and 1.
Numbers elements_of(const Array& array, const QueueRef& queue, std::string_view name) {
  if (array.dtype.kind == 'b') return {array.bytes_for(queue), NumberType::uint8};
  return numbers_of(array, queue, name);
}

/// From a NumPy scalar.
Number number_from(nb::handle scalar, std::string_view name) {
  const nb::object array = as_array(scalar);
  return {HostBytes(array, false).span().data(), number_type(DType(array.attr("dtype")), name)};
}

std::vector<Operand> operands_from(const nb::dict& by_name, const QueueRef& queue) {
  std::vector<Operand> operands;
  for (const auto& [key, value] : by_name) {
    const auto name = nb::cast<std::string>(key);
    if (nb::isinstance<Array>(value)) {
      operands.emplace_back(name, elements_of(nb::cast<const Array&>(value), queue, name));
    } else if (nb::isinstance<Variable>(value)) {
      operands.emplace_back(name, nb::cast<const Variable&>(value));
    } else {
      operands.emplace_back(name, number_from(value, name));
    }
  }
  return operands;
}

/// From a buffer, or from a text, its operands and a size or None.
Expression expression_from(nb::handle values, const QueueRef& queue) {
  if (nb::isinstance<Array>(values))
    return elements_of(nb::cast<const Array&>(values), queue, "values");
  return {nb::cast<std::string>(values[0]), operands_from(nb::cast<nb::dict>(values[1]), queue),
          nb::cast<std::optional<std::size_t>>(values[2])};
}

/// From a number of rows, or a buffer of offsets.
Segments segments_from(nb::handle segments, const QueueRef& queue) {
  if (!nb::isinstance<Array>(segments)) return Segments::rows(nb::cast<std::size_t>(segments));
  return Segments::at(numbers_of(nb::cast<const Array&>(segments), queue, "offsets"));
}

Order order_from(bool descending) { return descending ? Order::descending : Order::ascending; }

/// How the algorithms take an argument of this type.
template <class T>
using Passed = std::conditional_t<std::is_class_v<T> && !std::is_same_v<T, Number>, const T&, T>;

/// A first call builds kernels, so the GIL is let go once the arguments have been converted. Their
/// types pick the overload of the algorithm that has its outputs given.
template <class... Arguments>
void run(std::type_identity_t<void (*)(const Queue&, Passed<Arguments>...)> algorithm,
         const QueueRef& queue, const Arguments&... arguments) {
  const nb::gil_scoped_release released;
  algorithm(*queue.p, arguments...);
}

void bind_transforms(nb::module_& module) {
  module.def("_type_of", [](const QueueRef& queue, const Any& values) {
    return Any(numpy_type(expression_from(values, queue).type()).object);
  });
  module.def("_transform", [](const QueueRef& queue, const Any& values, const Array& out) {
    run(transform, queue, expression_from(values, queue), elements_of(out, queue, "out"));
  });
  module.def("_fill", [](const QueueRef& queue, const Array& out, const Any& value) {
    run(fill, queue, elements_of(out, queue, "out"), number_from(value, "value"));
  });
  module.def("_sequence",
             [](const QueueRef& queue, const Array& out, const Any& start, const Any& step) {
               run(sequence, queue, numbers_of(out, queue, "out"), number_from(start, "start"),
                   number_from(step, "step"));
             });
  module.def("_gather", [](const QueueRef& queue, const Array& source, const Array& indices,
                           const Array& out) {
    run(gather, queue, elements_of(source, queue, "source"), numbers_of(indices, queue, "indices"),
        elements_of(out, queue, "out"));
  });
  module.def("_scatter", [](const QueueRef& queue, const Array& values, const Array& indices,
                            const Array& out) {
    run(scatter, queue, elements_of(values, queue, "values"), numbers_of(indices, queue, "indices"),
        elements_of(out, queue, "out"));
  });
}

void bind_reductions(nb::module_& module) {
  using Plain = void (*)(const Queue&, const Expression&, const Numbers&, const Segments&);
  const std::initializer_list<std::pair<const char*, Plain>> plain{
      {"_sum", sum},
      {"_minimum", minimum},
      {"_maximum", maximum},
      {"_argmin", argmin},
      {"_argmax", argmax},
      {"_inclusive_sum", inclusive_scan},
      {"_exclusive_sum", exclusive_scan}};
  for (const auto& [name, algorithm] : plain) {
    module.def(name, [algorithm = algorithm](const QueueRef& queue, const Any& values,
                                             const Array& out, const Any& segments) {
      run(algorithm, queue, expression_from(values, queue), elements_of(out, queue, "out"),
          segments_from(segments, queue));
    });
  }
  using WithOperator =
      void (*)(const Queue&, const Expression&, const Operator&, const Numbers&, const Segments&);
  const std::initializer_list<std::pair<const char*, WithOperator>> with_operator{
      {"_reduce", reduce},
      {"_inclusive_scan", inclusive_scan},
      {"_exclusive_scan", exclusive_scan}};
  for (const auto& [name, algorithm] : with_operator) {
    module.def(name, [algorithm = algorithm](const QueueRef& queue, const Any& values,
                                             const std::string& combine, const Any& identity,
                                             const Array& out, const Any& segments) {
      run(algorithm, queue, expression_from(values, queue),
          Operator{combine, number_from(identity, "identity")}, elements_of(out, queue, "out"),
          segments_from(segments, queue));
    });
  }
  module.def("_dot", [](const QueueRef& queue, const Array& x, const Array& y, const Array& out,
                        const Any& segments) {
    run(dot, queue, elements_of(x, queue, "x"), elements_of(y, queue, "y"),
        numbers_of(out, queue, "out"), segments_from(segments, queue));
  });
  module.def("_histogram", [](const QueueRef& queue, const Any& values, double low, double high,
                              const Array& out) {
    run(histogram, queue, expression_from(values, queue), low, high, numbers_of(out, queue, "out"));
  });
  module.def("_histogram_by_edges",
             [](const QueueRef& queue, const Any& values, const Array& edges, const Array& out) {
               run(histogram, queue, expression_from(values, queue),
                   elements_of(edges, queue, "edges"), numbers_of(out, queue, "out"));
             });
}

void bind_selections(nb::module_& module) {
  using ByPredicate =
      void (*)(const Queue&, const Numbers&, const Predicate&, const Numbers&, const Numbers&);
  const std::initializer_list<std::pair<const char*, ByPredicate>> by_predicate{
      {"_select", select}, {"_partition", partition}};
  for (const auto& [name, algorithm] : by_predicate) {
    module.def(name, [algorithm = algorithm](const QueueRef& queue, const Array& x,
                                             const std::string& predicate, const Any& operands,
                                             const Array& out, const Array& count) {
      run(algorithm, queue, elements_of(x, queue, "x"),
          Predicate{predicate, operands_from(nb::cast<nb::dict>(operands), queue)},
          elements_of(out, queue, "out"), numbers_of(count, queue, "count"));
    });
  }
  module.def("_unique",
             [](const QueueRef& queue, const Array& x, const Array& out, const Array& count) {
               run(unique, queue, elements_of(x, queue, "x"), elements_of(out, queue, "out"),
                   numbers_of(count, queue, "count"));
             });
  module.def("_run_lengths", [](const QueueRef& queue, const Array& x, const Array& out,
                                const Array& lengths, const Array& count) {
    run(run_lengths, queue, elements_of(x, queue, "x"), elements_of(out, queue, "out"),
        numbers_of(lengths, queue, "lengths"), numbers_of(count, queue, "count"));
  });
}

void bind_sorts(nb::module_& module) {
  module.def("_sort",
             [](const QueueRef& queue, const Array& keys, bool descending, const Any& segments) {
               run(sort, queue, elements_of(keys, queue, "keys"),
                   SortOptions{order_from(descending), segments_from(segments, queue)});
             });
  module.def("_sort_pairs", [](const QueueRef& queue, const Array& keys, const Array& values,
                               bool descending, const Any& segments) {
    run(sort_pairs, queue, elements_of(keys, queue, "keys"), elements_of(values, queue, "values"),
        SortOptions{order_from(descending), segments_from(segments, queue)});
  });
  module.def("_argsort", [](const QueueRef& queue, const Array& keys, const Array& out,
                            bool descending, const Any& segments) {
    run(argsort, queue, elements_of(keys, queue, "keys"), numbers_of(out, queue, "out"),
        SortOptions{order_from(descending), segments_from(segments, queue)});
  });
  module.def("_top_k", [](const QueueRef& queue, const Array& keys, const Array& out,
                          const Array& positions, bool descending) {
    run(top_k, queue, elements_of(keys, queue, "keys"), elements_of(out, queue, "out"),
        numbers_of(positions, queue, "positions"), order_from(descending));
  });
  module.def("_lower_bound",
             [](const QueueRef& queue, const Array& sorted, const Array& values, const Array& out) {
               run(lower_bound, queue, elements_of(sorted, queue, "sorted"),
                   elements_of(values, queue, "values"), numbers_of(out, queue, "out"));
             });
}

}  // namespace

void bind_algorithms(nb::module_& module) {
  bind_transforms(module);
  bind_reductions(module);
  bind_selections(module);
  bind_sorts(module);
}

}  // namespace stoker::python
