#include "backend/cuda/queue.hpp"

#include <fmt/core.h>

#include <cstring>
#include <memory_resource>
#include <vector>

namespace stoker::backend::cuda {
namespace {

CUdeviceptr address_of(Place place) {
  return reinterpret_cast<CUdeviceptr>(place.base) + place.offset;
}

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
    const CUresult result = cuEventQuery(end);
    if (result != CUDA_ERROR_NOT_READY) check(result, "cuEventQuery", owner_.name);
    return result == CUDA_SUCCESS;
  }

  void wait() override { check(cuEventSynchronize(end), "cuEventSynchronize", owner_.name); }

  Interval since(Event& origin) override {
    const std::int64_t finish = between(static_cast<CudaEvent&>(origin).end, end);
    return {start == nullptr ? finish : finish - between(start, end), finish};
  }

  CUevent start = nullptr;  ///< null for a mere point in the stream
  CUevent end = nullptr;

 private:
  std::int64_t between(CUevent first, CUevent second) const {
    const Current current(owner_);
    float milliseconds = 0;
    if (first != second)
      check(cuEventElapsedTime(&milliseconds, first, second), "cuEventElapsedTime", owner_.name);
    return static_cast<std::int64_t>(static_cast<double>(milliseconds) * 1e6);
  }

  const DeviceContext& owner_;
};

class CudaQueue : public Queue {
 public:
  CudaQueue(const DeviceContext& owner, CUstream stream, bool owned)
      : owner_(owner), stream_(stream), owned_(owned) {
    native = stream;
    can_time = true;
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
    const auto& groups = launch.groups;
    if (groups[0] > INT32_MAX || groups[1] > UINT16_MAX || groups[2] > UINT16_MAX) {
      throw InvalidArgument(fmt::format("a CUDA C++ kernel cannot have a grid of {}x{}x{} blocks",
                                        groups[0], groups[1], groups[2]));
    }
    // The first half points to the values; the second holds those that are addresses.
    const std::size_t count = launch.values.size();
    std::array<std::byte, 512> stack;
    std::pmr::monotonic_buffer_resource resource(stack.data(), stack.size());
    std::pmr::vector<void*> slots(2 * count, &resource);
    for (std::size_t index = 0; index < count; ++index) {
      const Value& value = launch.values[index];
      slots[count + index] = value.place.address();
      slots[index] = value.form == Value::Form::bytes ? value.place.base : &slots[count + index];
    }
    const auto narrow = [](std::size_t size) { return static_cast<unsigned>(size); };
    return enqueue("cuLaunchKernel", timed, [&] {
      return cuLaunchKernel(static_cast<CudaKernel&>(kernel).function, narrow(groups[0]),
                            narrow(groups[1]), narrow(groups[2]), narrow(launch.group[0]),
                            narrow(launch.group[1]), narrow(launch.group[2]),
                            narrow(launch.shared_bytes), stream_, slots.data(), nullptr);
    });
  }

  void submit_native(const NativeWork& work) override {
    const Current current(owner_);
    refuse_capture();
    work(stream_);
  }

  EventPointer record(bool timed) override {
    const Current current(owner_);
    refuse_capture();
    auto event = std::make_shared<CudaEvent>(owner_);
    mark(event->end, timed);
    return event;
  }

  void wait(Event& event) override {
    enqueue("cuStreamWaitEvent", false,
            [&] { return cuStreamWaitEvent(stream_, static_cast<CudaEvent&>(event).end, 0); });
  }

  void finish() override {
    enqueue("cuStreamSynchronize", false, [&] { return cuStreamSynchronize(stream_); });
  }

 private:
  /// A graph runs later, and again and again, when the pool has long since reused its buffers.
  void refuse_capture() const {
    if (!exposed) return;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    check(cuStreamIsCapturing(stream_, &status), "cuStreamIsCapturing", owner_.name);
    if (status == CU_STREAM_CAPTURE_STATUS_NONE) return;
    throw InvalidArgument(
        "Stoker cannot put work on a stream that is being captured; allocate first, capture only "
        "native calls, and keep the buffers for as long as the graph");
  }

  void mark(CUevent& event, bool timed) const {
    check(cuEventCreate(&event, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING),
          "cuEventCreate", owner_.name);
    check(cuEventRecord(event, stream_), "cuEventRecord", owner_.name);
  }

  template <class Call>
  EventPointer enqueue(std::string_view what, bool timed, const Call& call) {
    const Current current(owner_);
    refuse_capture();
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
