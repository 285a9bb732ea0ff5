#include "exchange.hpp"
#include "launch.hpp"
#include "waiting.hpp"

namespace stoker::python {
namespace {

void finish(const Queue& queue) {
  await(queue);
  without_gil([&] { queue.finish(); });
  release_external_memory();
}

void require_same_type(const DType& from, const DType& to) {
  if (from.object.equal(to.object)) return;
  throw InvalidArgument(
      nb::str("cannot copy {} into {}; convert it first").format(from.object, to.object).c_str());
}

Array upload(const QueueRef& queue, const ArrayLike& values, const Array* to,
             std::string_view tag) {
  const bool has_type = to == nullptr || nb::hasattr(values, "dtype");
  const nb::object array = as_array(values, has_type ? nb::none() : to->dtype.object);
  const DType dtype(array.attr("dtype"));
  Array target =
      to != nullptr ? *to : allocate(queue, false, dtype, sizes_from(array.attr("shape")), tag);
  require_same_type(dtype, target.dtype);
  const HostBytes from(array, false);
  const View<char> bytes = target.bytes_for(queue);
  without_gil([&] { queue.p->upload(from.span(), bytes); });
  return target;
}

NumpyArray download(const QueueRef& queue, const Array& from, const std::optional<NumpyArray>& to) {
  NumpyArray array(to ? nb::borrow(*to)
                      : numpy().attr("empty")(as_tuple(from.shape), from.dtype.object));
  require_same_type(from.dtype, DType(array.attr("dtype")));
  const HostBytes host(array, true);
  const View<char> bytes = from.bytes_for(queue);
  await(*queue.p);
  without_gil([&] { queue.p->download(bytes, host.span()); });
  release_external_memory();
  return array;
}

void copy(const QueueRef& queue, const Array& from, const Array& to,
          const std::optional<QueueRef>& to_queue) {
  require_same_type(from.dtype, to.dtype);
  if (to_queue) {
    const View<char> source = from.bytes_for(queue);
    const View<char> target = to.bytes_for(*to_queue);
    return without_gil([&] { queue.p->copy(source, *to_queue->p, target); });
  }
  if (from.pinned && to.pinned) throw InvalidArgument("copy between pinned buffers with NumPy");
  from.storage->note_user(queue.h);
  to.storage->note_user(queue.h);
  const nb::gil_scoped_release released;
  if (from.pinned) return queue.p->copy(from.on_host, to.on_device);
  if (to.pinned) return queue.p->copy(from.on_device, to.on_host);
  queue.p->copy(from.on_device, to.on_device);
}

void fill(const QueueRef& queue, const Array& to, const ArrayLike& value) {
  const HostBytes pattern(as_array(value, to.dtype.object), false);
  if (pattern.span().size() != to.dtype.bytes) throw InvalidArgument("fill takes a single value");
  const View<char> bytes = to.bytes_for(queue);
  const nb::gil_scoped_release released;
  untyped::fill(*queue.p, bytes, pattern.span());
}

Queue from_cuda_stream(const Any& stream, const std::optional<Device>& device) {
  const nb::object handle = nb::getattr(stream, "cuda_stream", nb::getattr(stream, "ptr", stream));
  auto* const native = reinterpret_cast<CUstream>(nb::cast<std::uintptr_t>(handle));
  return device ? queue_for_stream(*device, native) : wrap_cuda(native);
}

/// Python's `with` does the work of the destructor.
struct NamedSpan {
  std::string name;
  std::unique_ptr<Span> span{};
};

void bind_events(nb::module_& module) {
  const auto seconds_since = [](const Event& self, const Event& start) {
    await(start);
    await(self);
    return self.seconds_since(start);
  };
  nb::class_<Event>(module, "Event", "A point in a queue.")
      .def("done", &Event::done, "Whether all the work before it has finished. Never waits.")
      .def("wait", nb::overload_cast<const Event&>(await),
           "Waits until all the work before it has finished.")
      .def("seconds_since", seconds_since, "start"_a,
           "Waits, and gives the time between the two by the device's clock. Both must come from "
           "timed queues.");
  nb::class_<NamedSpan>(module, "Span", "Shows a `with` block on the timeline.")
      .def(nb::init<std::string>(), "name"_a)
      .def("__enter__", [](NamedSpan& self) { self.span = std::make_unique<Span>(self.name); })
      .def(
          "__exit__", [](NamedSpan& self, const nb::args&) { self.span.reset(); },
          nb::sig("def __exit__(self, *failure: object) -> None"));
}

}  // namespace

void bind_queues(nb::module_& module) {
  bind_events(module);
  nb::class_<Local>(module, "Local", "Local memory, as the argument of a launch.")
      .def(nb::init<std::size_t>(), "bytes"_a);
  const auto construct = [](Queue* self, const std::optional<Device>& device, bool timed) {
    new (self) Queue(device ? *device : Device::select(), {.timed = timed});
  };
  nb::class_<Queue> queue(module, "Queue", "An in-order queue of work.",
                          nb::is_weak_referenceable());
  for (const bool pinned : {false, true}) {
    const auto method = [pinned](const QueueRef& self, const Sizes& shape, const DTypeLike& dtype,
                                 std::string_view tag) {
      return allocate(self, pinned, DType(dtype), sizes_from(shape), tag);
    };
    queue.def(pinned ? "allocate_host" : "allocate", method, "shape"_a, "dtype"_a, nb::kw_only(),
              "tag"_a = "",
              pinned ? "Pinned memory, not initialised." : "Device memory, not initialised.");
  }
  queue
      .def("__init__", construct, "device"_a = nb::none(), nb::kw_only(), "timed"_a = false,
           WithoutGil())
      .def_static("from_cuda_stream", from_cuda_stream, "stream"_a, "device"_a = nb::none(),
                  nb::keep_alive<0, 1>(),
                  "Wraps a stream of PyTorch or CuPy, or its address. `device` says whose default "
                  "stream is meant.")
      .def_prop_ro("device", &Queue::device)
      .def_prop_ro(
          "cuda_stream",
          [](const Queue& self) { return reinterpret_cast<std::uintptr_t>(cuda_stream(self)); })
      .def("upload", upload, "values"_a, "to"_a = nb::none(), nb::kw_only(), "tag"_a = "",
           "Copies to a new buffer, or over `to`. Returns once `values` may be reused.")
      .def("download", download, "buffer"_a, "to"_a = nb::none(),
           "Waits for the queue, and copies to a new array or over `to`.")
      .def("from_dlpack", import_dlpack, "tensor"_a,
           "Another library's CUDA array, without a copy.")
      .def("copy", copy, "source"_a, "to"_a, nb::kw_only(), "to_queue"_a = nb::none(),
           "Copies without waiting. With `to_queue`, it copies to a buffer of any device, in the "
           "order of both queues.")
      .def("fill", fill, "to"_a, "value"_a, "Sets every element to `value`, without waiting.")
      .def("launch", launch, "kernel"_a, "range"_a, "arguments"_a, "group"_a = nb::none(),
           "offset"_a = nb::none(),
           nb::sig("def launch(self, kernel: Kernel, range: int | collections.abc.Sequence[int], "
                   "*arguments: object, group: int | collections.abc.Sequence[int] | None = None, "
                   "offset: int | collections.abc.Sequence[int] | None = None) -> None"),
           "Runs exactly the items of `range`, whose ids count from `offset`. Without a group, "
           "Stoker tunes it.")
      .def("record", &Queue::record, WithoutGil(),
           "Marks the point that the queue has reached, to wait for it or to time it.")
      .def("wait", &Queue::wait, "event"_a, WithoutGil(), "Makes later work here wait for it.")
      .def("finish", finish, "Waits for all the work so far.");
  bind_graphs(module, queue);
}

}  // namespace stoker::python
