#include "array.hpp"
#include "shutdown.hpp"
#include "waiting.hpp"

namespace stoker::python {
namespace {

/// Counts the batchers' callbacks that are running on this thread. The library sees to it that no
/// wait of theirs hangs, but only if they wait there, and on this same thread.
class InCallback {
 public:
  InCallback() { ++depth; }
  InCallback(const InCallback&) = delete;
  InCallback& operator=(const InCallback&) = delete;
  ~InCallback() { --depth; }

  static bool here() { return depth != 0; }

 private:
  static inline thread_local int depth = 0;
};

/// On bytes; stoker.Batcher gives them types.
class RawBatcher {
 public:
  RawBatcher(const Device& device, nb::callable work, std::size_t input_bytes,
             std::size_t output_bytes, std::size_t max_batch, std::int64_t microseconds,
             std::size_t max_batches)
      : output_bytes_(output_bytes), work_(std::move(work)) {
    const BatcherOptions options{input_bytes, output_bytes, max_batch,
                                 std::chrono::microseconds(microseconds), max_batches};
    const nb::gil_scoped_release released;
    batcher_ = std::make_unique<untyped::Batcher>(device, options,
                                                  std::bind_front(&RawBatcher::run, this));
  }

  RawBatcher(const RawBatcher&) = delete;
  RawBatcher& operator=(const RawBatcher&) = delete;
  ~RawBatcher() {
    // Its threads never come back from Python once that is ending, so they cannot be joined.
    if (python_is_ending()) static_cast<void>(batcher_.release());
    if (batcher_) without_gil([&] { batcher_.reset(); });
  }

  /// `reply(bytes, None)` or `reply(None, raise_it)` comes on another thread. Empty if there was no
  /// room.
  std::optional<untyped::Request> submit(const NumpyArray& request, nb::callable reply,
                                         bool may_wait) const {
    const HostBytes bytes(request, false);
    const auto answer = [reply = shared(std::move(reply)), size = output_bytes_](
                            const void* data, const std::exception_ptr& error) {
      const nb::gil_scoped_acquire gil;
      const InCallback callback;
      try {
        if (error) (*reply)(nb::none(), nb::cpp_function([error] { raise_again(error); }));
        if (!error) (*reply)(nb::bytearray(data, size), nb::none());
      } catch (nb::python_error& failure) {
        failure.discard_as_unraisable("answering a batched request");
      }
    };
    std::optional<untyped::Request> taken;
    poll([&] {
      taken = batcher_->submit(bytes.span(), answer, may_wait && InCallback::here());
      return taken || !may_wait;
    });
    return taken;
  }

  void close() const {
    if (InCallback::here()) return without_gil([&] { batcher_->close(); });
    run_interruptibly([self = shared(nb::find(this)), this] { batcher_->close(); });
  }

  [[nodiscard]] BatcherStatistics statistics() const { return batcher_->statistics(); }

 private:
  /// A Python error can be restored only once, and a whole batch needs it.
  static void raise_again(const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const nb::python_error& failure) {
      PyErr_SetObject(failure.type().ptr(), failure.value().ptr());
      throw nb::python_error();
    }
  }

  void run(const Queue& queue, const View<char>& inputs, const View<char>& outputs,
           std::size_t count) const {
    const nb::gil_scoped_acquire gil;
    const InCallback callback;
    const nb::object handle = nb::cast(queue, nb::rv_policy::copy);
    const auto view = [&](const View<char>& memory) {
      auto storage = std::make_shared<Storage>();
      storage->batcher = nb::find(this);
      storage->note_user(handle);
      return Array{storage, queue.device(),       memory,         {},
                   false,   DType(nb::str("u1")), {memory.size()}};
    };
    work_(handle, view(inputs), view(outputs), count);
  }

  const std::size_t output_bytes_;
  const nb::callable work_;
  std::unique_ptr<untyped::Batcher> batcher_;
};

}  // namespace

void bind_batching(nb::module_& module) {
  const auto estimate = [](const Device& device, std::size_t bytes, std::size_t shared_bytes,
                           double work_items, std::optional<std::size_t> most,
                           std::optional<std::size_t> intermediate) {
    return estimate_batch(device,
                          {bytes, shared_bytes, work_items, most.value_or(SIZE_MAX), intermediate});
  };
  module.def("estimate_batch", estimate, "device"_a, "bytes_per_item"_a, nb::kw_only(),
             "shared_bytes"_a = 0, "work_items_per_item"_a = 0.0, "max_batch"_a = nb::none(),
             "intermediate_bytes_per_item"_a = nb::none(), WithoutGil(),
             "The smallest batch that should run at about the device's best speed.");
  module.def("nearest_power_of_two", nearest_power_of_two, "x"_a,
             "With L the power of two at or below x: 2L if x is above 1.7 L, and otherwise L.");
  module.def("cache_bytes", cache_bytes, "device"_a, WithoutGil(),
             "The size of the device's last cache: as measured if that has been stored, or else as "
             "the driver reports it.");
  nb::class_<BatcherStatistics>(module, "BatcherStatistics",
                                "How many requests a batcher has taken, and in how many batches.")
      .def_ro("requests", &BatcherStatistics::requests)
      .def_ro("batches", &BatcherStatistics::batches);
  module.def("in_batcher_callback", InCallback::here);
  nb::class_<untyped::Request>(module, "RawRequest")
      .def(
          "wait_with",
          [](const untyped::Request& self, const nb::callable& wait) {
            self.wait_with([&] { wait(); });
          },
          "wait"_a, "Calls `wait`, unless this request's answer needs the caller to return first.");
  nb::class_<RawBatcher>(module, "RawBatcher")
      .def(nb::init<const Device&, nb::callable, std::size_t, std::size_t, std::size_t,
                    std::int64_t, std::size_t>())
      .def("submit", &RawBatcher::submit)
      .def("close", &RawBatcher::close)
      .def("statistics", &RawBatcher::statistics, WithoutGil());
}

}  // namespace stoker::python
