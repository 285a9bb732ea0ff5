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
      elements = detail::on_device(*its_queue.p, array.bytes_for(its_queue));
      keep(array.dtype, nb::make_tuple(values, queue));
      return;
    }
    const nb::object array =
        nb::isinstance<Array>(values) || !writable ? as_array(values) : nb::borrow(values);
    if (!nb::isinstance(array, numpy().attr("ndarray")))
      throw InvalidArgument("this works in place, so it takes a NumPy array or a buffer");
    host_ = std::make_shared<HostBytes>(array, writable);
    elements = detail::on_host(host_->span());
    keep(DType(array.attr("dtype")), array);
  }

  detail::Elements elements{};
  std::shared_ptr<nb::object> dtype;

 private:
  void keep(const DType& type, nb::object owner) {
    const bool is_number = type.kind == 'i' || type.kind == 'u' || type.kind == 'f';
    elements.type = {is_number ? type.kind : 'V', type.bytes};
    dtype = shared(type.object);
    owner_ = shared(std::move(owner));
  }

  std::shared_ptr<nb::object> owner_;
  std::shared_ptr<HostBytes> host_;
};

class Ranks {
 public:
  Ranks(Communicator its_communicator, bool is_mpi)
      : communicator(std::move(its_communicator)), is_mpi_(is_mpi) {}
  Ranks(Ranks&&) = default;
  ~Ranks() {
    const nb::gil_scoped_release released;
    communicator = {};
  }

  Any all_reduce(const Any& values, std::string_view name, const Any& queue) const {
    if (name != "sum" && name != "min" && name != "max")
      throw InvalidArgument("the reduction is sum, min or max, not '" + std::string(name) + "'");
    const Reduction reduction =
        name == "sum" ? Reduction::sum : (name == "min" ? Reduction::min : Reduction::max);
    call([reduction, operand = Operand(values, queue, true)](detail::CommunicatorState* state) {
      detail::all_reduce(state, operand.elements, reduction);
    });
    return values;
  }

  Any broadcast(const Any& values, std::size_t root, const Any& queue) const {
    call([root, operand = Operand(values, queue, true)](detail::CommunicatorState* state) {
      detail::broadcast(state, operand.elements, root);
    });
    return values;
  }

  std::pair<Any, std::vector<std::size_t>> all_gather(const Any& part, const Any& queue) const {
    const auto result = shared(nb::list());
    call([result, operand = Operand(part, queue, false),
          its_queue = shared(queue)](detail::CommunicatorState* state) {
      std::optional<Operand> room;
      const auto counts = detail::all_gather(state, operand.elements, [&](std::size_t count) {
        const LateGil gil;
        const Any all(operand.elements.queue == nullptr
                          ? numpy().attr("empty")(count, *operand.dtype)
                          : its_queue->attr("allocate")(count, *operand.dtype));
        result->attr("append")(all);
        return room.emplace(all, Any(*its_queue), true).elements;
      });
      const LateGil gil;
      result->attr("append")(counts);
    });
    return nb::cast<std::pair<Any, std::vector<std::size_t>>>(*result);
  }

  void barrier() const {
    call([ranks = communicator](detail::CommunicatorState*) { ranks.barrier(); });
  }

  Communicator communicator;

 private:
  /// Under MPI the launcher answers Ctrl-C, and the program may have asked for one thread only.
  void call(std::function<void(detail::CommunicatorState*)> collective) const {
    auto whole = [state = detail::Access::state(communicator), collective = std::move(collective)] {
      collective(state.get());
    };
    if (!is_mpi_ && communicator.size() > 1) return run_interruptibly(std::move(whole));
    const nb::gil_scoped_release released;
    const OpenEndedWait open_ended;
    whole();
  }

  bool is_mpi_;
};

Ranks meet(std::size_t rank, std::size_t size,
           nb::typed<nb::callable, void(std::string, nb::bytes)> put,
           nb::typed<nb::callable, std::optional<nb::bytes>(std::string)> get,
           const std::string& address, std::optional<double> timeout) {
  Meeting meeting{.rank = rank, .size = size, .address = address};
  if (timeout) meeting.timeout = Seconds(*timeout);
  meeting.put = [put = shared(std::move(put))](const std::string& key, const std::string& bytes) {
    const LateGil gil;
    (*put)(key, nb::bytes(bytes.data(), bytes.size()));
  };
  meeting.get = [get =
                     shared(std::move(get))](const std::string& key) -> std::optional<std::string> {
    const LateGil gil;
    const auto bytes = nb::cast<std::optional<nb::bytes>>((*get)(key));
    return bytes ? std::optional(std::string(bytes->c_str(), bytes->size())) : std::nullopt;
  };
  const auto result = std::make_shared<Communicator>();
  run_interruptibly([meeting, result] { *result = Communicator::meet(meeting); });
  return {std::move(*result), false};
}

}  // namespace

Communicator communicator_from(nb::handle ranks) {
  return nb::cast<const Ranks&>(ranks).communicator;
}

void bind_collectives(nb::module_& module) {
  const auto world = [] { return Ranks(without_gil(Communicator::world), true); };
  const auto from_mpi = [](const Any& theirs) {
    const auto handle = nb::cast<int>(theirs.attr("py2f")());
    return Ranks(without_gil([&] { return detail::wrap_mpi(handle); }), true);
  };
  nb::class_<Ranks>(module, "Communicator", "The ranks of a job, which all make the same calls.")
      .def_static("world", world, "The MPI job that this process is a rank of, or a job of one.")
      .def_static("from_mpi", from_mpi, "communicator"_a, "Works on a duplicate of mpi4py's.")
      .def_static("meet", meet, "rank"_a, "size"_a, "put"_a, "get"_a, nb::kw_only(),
                  "address"_a = Meeting().address, "timeout"_a = nb::none(),
                  "Connects the ranks through Gloo, by a table of keys that they all can reach.")
      .def_prop_ro("rank", [](const Ranks& self) { return self.communicator.rank(); })
      .def_prop_ro("size", [](const Ranks& self) { return self.communicator.size(); })
      .def("all_reduce", &Ranks::all_reduce, "values"_a, "reduction"_a = "sum", nb::kw_only(),
           "queue"_a = nb::none(), "In place, on a NumPy array or a buffer, which it returns.")
      .def("broadcast", &Ranks::broadcast, "values"_a, "root"_a = 0, nb::kw_only(),
           "queue"_a = nb::none(), "In place, on a NumPy array or a buffer, which it returns.")
      .def("all_gather", &Ranks::all_gather, "part"_a, nb::kw_only(), "queue"_a = nb::none(),
           "Every rank's elements in one dimension, and how many each gave.")
      .def("barrier", &Ranks::barrier)
      .def(
          "set_timeout",
          [](const Ranks& self, double seconds) {
            self.communicator.set_timeout(Seconds(seconds));
          },
          "seconds"_a, WithoutGil())
      .def(
          "abandon",
          [](const Ranks& self, const std::string& why) { self.communicator.abandon(why); },
          "reason"_a, WithoutGil(), "Tells the other ranks at once that this one cannot go on.");
}

}  // namespace stoker::python
