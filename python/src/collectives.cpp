#include "collectives.hpp"

#include "array.hpp"
#include "shutdown.hpp"
#include "waiting.hpp"

namespace stoker::python {
namespace {

using Seconds = std::chrono::duration<double>;

/// A NumPy array or a buffer as the collectives take it. Any thread may drop it.
class Operand {
 public:
  Operand(const Any& values, const Any& queue, bool writable) {
    if (nb::isinstance<Array>(values) && !nb::cast<const Array&>(values).pinned) {
      if (!nb::isinstance<Queue>(queue)) throw InvalidArgument("a device's buffer needs its queue");
      const auto& array = nb::cast<const Array&>(values);
      const auto its_queue = nb::cast<QueueRef>(queue);
      elements_.emplace(*its_queue.p, array.bytes_for(its_queue), array.dtype.kind,
                        array.dtype.bytes);
      keep(array.dtype, nb::make_tuple(values, queue));
      return;
    }
    const nb::object array =
        nb::isinstance<Array>(values) || !writable ? as_array(values) : nb::borrow(values);
    if (!nb::isinstance(array, numpy().attr("ndarray")))
      throw InvalidArgument("this works in place, so it takes a NumPy array or a buffer");
    host_ = std::make_shared<HostBytes>(array, writable);
    const DType type(array.attr("dtype"));
    elements_.emplace(host_->span(), type.kind, type.bytes);
    keep(type, array);
  }

  [[nodiscard]] const untyped::Elements& elements() const { return *elements_; }
  [[nodiscard]] bool is_on_host() const { return host_ != nullptr; }

  std::shared_ptr<nb::object> dtype;

 private:
  void keep(const DType& type, nb::object owner) {
    dtype = shared(type.object);
    owner_ = shared(std::move(owner));
  }

  std::optional<untyped::Elements> elements_;
  std::shared_ptr<nb::object> owner_;
  std::shared_ptr<HostBytes> host_;
};

/// Under MPI the launcher answers Ctrl-C, and the program may have asked for one thread only.
/// A capture records the calls of its own thread only.
void run_collective(const PyCommunicator& self,
                    std::function<void(const Communicator&)> collective) {
  auto whole = [ranks = self.communicator, collective = std::move(collective)] {
    collective(ranks);
  };
  if (!self.is_mpi && self.communicator.size() > 1 && being_captured == nullptr)
    return run_interruptibly(std::move(whole));
  const nb::gil_scoped_release released;
  const UnboundedWait unbounded;
  whole();
}

Reduction reduction_named(std::string_view name) {
  if (name == "sum") return Reduction::sum;
  if (name == "min") return Reduction::min;
  if (name == "max") return Reduction::max;
  throw InvalidArgument("the reduction is sum, min or max, not '" + std::string(name) + "'");
}

Any reduce_scatter(const PyCommunicator& self, const Any& values, const Any& part,
                   std::string_view name, const Any& queue) {
  run_collective(self, [reduction = reduction_named(name), all = Operand(values, queue, false),
                        own = Operand(part, queue, true)](const Communicator& ranks) {
    untyped::reduce_scatter(ranks, all.elements(), own.elements(), reduction);
  });
  return part;
}

Any all_reduce(const PyCommunicator& self, const Any& values, std::string_view name,
               const Any& queue) {
  const Reduction reduction = reduction_named(name);
  run_collective(self,
                 [reduction, operand = Operand(values, queue, true)](const Communicator& ranks) {
                   untyped::all_reduce(ranks, operand.elements(), reduction);
                 });
  return values;
}

Any broadcast(const PyCommunicator& self, const Any& values, std::size_t root, const Any& queue) {
  run_collective(self, [root, operand = Operand(values, queue, true)](const Communicator& ranks) {
    untyped::broadcast(ranks, operand.elements(), root);
  });
  return values;
}

std::pair<Any, std::vector<std::size_t>> all_gather(const PyCommunicator& self, const Any& part,
                                                    const Any& queue, const Any& out) {
  if (!out.is_none()) {
    run_collective(self, [own = Operand(part, queue, false),
                          all = Operand(out, queue, true)](const Communicator& ranks) {
      untyped::all_gather(ranks, own.elements(), all.elements());
    });
    const std::size_t size = self.communicator.size();
    return {out, std::vector(size, nb::cast<std::size_t>(out.attr("size")) / size)};
  }
  const auto result = shared(nb::list());
  run_collective(self, [result, operand = Operand(part, queue, false),
                        its_queue = shared(queue)](const Communicator& ranks) {
    std::optional<Operand> room;
    const auto counts = untyped::all_gather(ranks, operand.elements(), [&](std::size_t count) {
      const BackgroundGil gil;
      const Any all(operand.is_on_host() ? numpy().attr("empty")(count, *operand.dtype)
                                         : its_queue->attr("allocate")(count, *operand.dtype));
      result->attr("append")(all);
      return room.emplace(all, Any(*its_queue), true).elements();
    });
    const BackgroundGil gil;
    result->attr("append")(counts);
  });
  return nb::cast<std::pair<Any, std::vector<std::size_t>>>(*result);
}

std::string device_transport(const PyCommunicator& self, const Queue& queue) {
  const auto name = std::make_shared<std::string>();
  run_collective(self, [=](const Communicator& ranks) { *name = ranks.device_transport(queue); });
  return *name;
}

void barrier(const PyCommunicator& self) { run_collective(self, &Communicator::barrier); }

PyCommunicator meet(std::size_t rank, std::size_t size,
                    nb::typed<nb::callable, void(std::string, nb::bytes)> put,
                    nb::typed<nb::callable, std::optional<nb::bytes>(std::string)> get,
                    const std::string& address, std::optional<double> timeout) {
  Meeting meeting{.rank = rank, .size = size, .address = address};
  if (timeout) meeting.timeout = Seconds(*timeout);
  meeting.put = [put = shared(std::move(put))](const std::string& key, const std::string& bytes) {
    const BackgroundGil gil;
    (*put)(key, nb::bytes(bytes.data(), bytes.size()));
  };
  meeting.get = [get =
                     shared(std::move(get))](const std::string& key) -> std::optional<std::string> {
    const BackgroundGil gil;
    const auto bytes = nb::cast<std::optional<nb::bytes>>((*get)(key));
    return bytes ? std::optional(std::string(bytes->c_str(), bytes->size())) : std::nullopt;
  };
  const auto result = std::make_shared<Communicator>();
  run_interruptibly([meeting, result] { *result = Communicator::meet(meeting); });
  return {std::move(*result), false};
}

}  // namespace

void bind_collectives(nb::module_& module) {
  const auto world = [] { return PyCommunicator(without_gil(Communicator::world), true); };
  const auto from_mpi = [](const Any& theirs) {
    const auto handle = nb::cast<int>(theirs.attr("py2f")());
    return PyCommunicator(without_gil([&] { return untyped::wrap_mpi(handle); }), true);
  };
  nb::class_<PyCommunicator>(module, "Communicator",
                             "The ranks of a job, which all make the same calls.")
      .def_static("world", world, "The MPI job that this process is a rank of, or a job of one.")
      .def_static("from_mpi", from_mpi, "communicator"_a, "Works on a duplicate of mpi4py's.")
      .def_static("meet", meet, "rank"_a, "size"_a, "put"_a, "get"_a, nb::kw_only(),
                  "address"_a = Meeting().address, "timeout"_a = nb::none(),
                  "Connects the ranks through Gloo, by a table of keys that they all can reach.")
      .def_prop_ro("rank", [](const PyCommunicator& self) { return self.communicator.rank(); })
      .def_prop_ro("size", [](const PyCommunicator& self) { return self.communicator.size(); })
      .def("all_reduce", all_reduce, "values"_a, "reduction"_a = "sum", nb::kw_only(),
           "queue"_a = nb::none(),
           "Replaces a NumPy array or a buffer with the sum, min or max of all the ranks', and "
           "returns it.")
      .def("broadcast", broadcast, "values"_a, "root"_a = 0, nb::kw_only(), "queue"_a = nb::none(),
           "Replaces a NumPy array or a buffer with that of the rank `root`, and returns it.")
      .def("all_gather", all_gather, "part"_a, nb::kw_only(), "queue"_a = nb::none(),
           "out"_a = nb::none(),
           "Every rank's elements in one dimension, and how many each gave. With `out`, the parts "
           "must have one size.")
      .def("reduce_scatter", reduce_scatter, "values"_a, "part"_a, "reduction"_a = "sum",
           nb::kw_only(), "queue"_a = nb::none(),
           "Gives each rank its own part of what all_reduce would, and returns `part`.")
      .def("device_transport", device_transport, "queue"_a,
           "What carries the queue's buffers: `nccl`, `staged` or `none`. Every rank must call it.")
      .def("barrier", barrier, "Waits until every rank has made this call.")
      .def(
          "set_timeout",
          [](const PyCommunicator& self, double seconds) {
            self.communicator.set_timeout(Seconds(seconds));
          },
          "seconds"_a, WithoutGil(), "Sets how long this rank waits for the others in one call.")
      .def(
          "abandon",
          [](const PyCommunicator& self, const std::string& why) {
            self.communicator.abandon(why);
          },
          "reason"_a, WithoutGil(), "Tells the other ranks at once that this one cannot go on.");
}

}  // namespace stoker::python
