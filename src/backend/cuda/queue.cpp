#include "backend/cuda/queue.hpp"

#include <cstring>

#include "backend/cuda/graph.hpp"
#include "backend/cuda/kernel_call.hpp"

namespace stoker::backend::cuda {
namespace {

class CudaEvent : public Event {
 public:
  explicit CudaEvent(const DeviceContext& owner) : owner_(owner) {}
  CudaEvent(const CudaEvent&) = delete;
  CudaEvent& operator=(const CudaEvent&) = delete;
  ~CudaEvent() override {
    if (start != nullptr) cuEventDestroy(start);
    if (end != nullptr) cuEventDestroy(end);
  }

  bool done() override {
    const OutsideCapture outside_capture;
    const CUresult result = cuEventQuery(end);
    if (result != CUDA_ERROR_NOT_READY) check(result, "cuEventQuery", owner_.name);
    return result == CUDA_SUCCESS;
  }

  void wait() override {
    const OutsideCapture outside_capture;
    check(cuEventSynchronize(end), "cuEventSynchronize", owner_.name);
  }

  Interval since(Event& origin) override {
    const std::int64_t finish = between(static_cast<CudaEvent&>(origin).end, end);
    return {start == nullptr ? finish : finish - between(start, end), finish};
  }

  CUevent start = nullptr;  ///< null for a mere point in the stream
  CUevent end = nullptr;

 private:
  std::int64_t between(CUevent first, CUevent second) const {
    const Setup setup(owner_);
    float milliseconds = 0;
    if (first != second)
      check(cuEventElapsedTime(&milliseconds, first, second), "cuEventElapsedTime", owner_.name);
    return static_cast<std::int64_t>(static_cast<double>(milliseconds) * 1e6);
  }

  const DeviceContext& owner_;
};

class CudaQueue : public Queue, public Graphs {
 public:
  CudaQueue(const DeviceContext& owner, CUstream stream, bool owned)
      : owner_(owner), stream_(stream), owned_(owned) {
    native = stream;
    can_time = true;
    takes_every_command = true;
    changes_launches = true;
  }
  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;
  ~CudaQueue() override {
    if (owned_) cuStreamDestroy(stream_);
  }

  EventPointer copy(Direction direction, Place from, Place to, std::size_t bytes,
                    bool timed) override {
    return enqueue("a copy", timed, [&] {
      if (direction == Direction::to_device)
        return cuMemcpyHtoDAsync(address_of(to), from.address(), bytes, stream_);
      if (direction == Direction::to_host)
        return cuMemcpyDtoHAsync(to.address(), address_of(from), bytes, stream_);
      return cuMemcpyDtoDAsync(address_of(to), address_of(from), bytes, stream_);
    });
  }

  EventPointer fill(Place to, std::size_t bytes, std::string_view pattern, bool timed) override {
    unsigned value = 0;
    std::memcpy(&value, pattern.data(), pattern.size());
    return enqueue("a fill", timed, [&] {
      if (pattern.size() == 4) return cuMemsetD32Async(address_of(to), value, bytes / 4, stream_);
      if (pattern.size() == 2)
        return cuMemsetD16Async(address_of(to), static_cast<unsigned short>(value), bytes / 2,
                                stream_);
      return cuMemsetD8Async(address_of(to), static_cast<unsigned char>(value), bytes, stream_);
    });
  }

  EventPointer launch(Kernel& kernel, const Launch& launch, bool timed) override {
    const KernelCall call(kernel, launch);
    return enqueue("cuLaunchKernel", timed, [&] { return call.launch(stream_); });
  }

  void submit_native(const NativeWork& work) override {
    const Setup setup(owner_);
    work(stream_);
  }

  Graphs* graphs() override { return this; }
  std::unique_ptr<Graph> create_graph() override { return make_graph(owner_, stream_); }

  std::uint64_t native_capture() override { return is_captured() ? capture_info().first + 1 : 0; }
  void keep_with_native_capture(const std::shared_ptr<void>& kept) override {
    keep_with_graph(owner_, capture_info().second, kept);
  }

  EventPointer record(bool timed) override {
    const Current current(owner_);
    refuse_capture();
    auto event = std::make_shared<CudaEvent>(owner_);
    mark(event->end, timed);
    return event;
  }

  void wait(Event& event) override {
    refuse_capture();
    enqueue("cuStreamWaitEvent", false,
            [&] { return cuStreamWaitEvent(stream_, static_cast<CudaEvent&>(event).end, 0); });
  }

  void finish() override {
    refuse_capture();
    const OutsideCapture outside_capture;
    enqueue("cuStreamSynchronize", false, [&] { return cuStreamSynchronize(stream_); });
  }

 private:
  /// The default stream cannot be captured, and to ask about it could spoil another's capture.
  [[nodiscard]] bool is_captured() const {
    if (!exposed || stream_ == nullptr || stream_ == CU_STREAM_LEGACY) return false;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    check(cuStreamIsCapturing(stream_, &status), "cuStreamIsCapturing", owner_.name);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  /// The number of the capture that is under way, and its graph.
  [[nodiscard]] std::pair<cuuint64_t, CUgraph> capture_info() const {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    std::pair<cuuint64_t, CUgraph> info{};
    check(cuStreamGetCaptureInfo_v3(stream_, &status, &info.first, &info.second, nullptr, nullptr,
                                    nullptr),
          "cuStreamGetCaptureInfo", owner_.name);
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
      throw InvalidArgument("an earlier call has spoilt this stream's capture; end that capture");
    return info;
  }

  /// An event in a capture marks a place in the graph, and not a time.
  void refuse_capture() const {
    if (!is_captured()) return;
    throw InvalidArgument(
        "cannot wait for a stream's work while that stream is being captured; wait before the "
        "capture begins");
  }

  void mark(CUevent& event, bool timed) const {
    check(cuEventCreate(&event, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING),
          "cuEventCreate", owner_.name);
    check(cuEventRecord(event, stream_), "cuEventRecord", owner_.name);
  }

  template <class Call>
  EventPointer enqueue(std::string_view what, bool timed, const Call& call) {
    const Current current(owner_);
    const auto event = timed ? std::make_shared<CudaEvent>(owner_) : nullptr;
    if (timed) mark(event->start, true);
    check(call(), what, owner_.name);
    if (timed) mark(event->end, true);
    return event;
  }

  const DeviceContext& owner_;
  CUstream stream_;
  const bool owned_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const DeviceContext& owner, CUstream stream, bool owned) {
  return std::make_unique<CudaQueue>(owner, stream, owned);
}

}  // namespace stoker::backend::cuda
