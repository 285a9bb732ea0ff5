#include "backend/opencl/queue.hpp"

#include <utility>

#include "backend/opencl/command_buffer.hpp"
#include "backend/opencl/kernel.hpp"
#include "backend/opencl/stamp.hpp"

namespace stoker::backend::opencl {
namespace {

cl_mem memory_of(Place place) { return static_cast<cl_mem>(place.base); }

class ClEvent : public Event {
 public:
  ClEvent(const DeviceContext& owner, cl_event event) : owner_(owner), handle_(event) {}

  [[nodiscard]] cl_event get() const { return handle_.get(); }

  bool done() override {
    cl_int status = CL_COMPLETE;
    check(clGetEventInfo(get(), CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr),
          "clGetEventInfo", owner_.name);
    if (status < 0) fail(status, "a queued command", owner_.name);
    return status == CL_COMPLETE && (!stamp || stamp->is_set());
  }

  void wait() override {
    cl_event event = get();
    check(clWaitForEvents(1, &event), "clWaitForEvents", owner_.name);
  }

  Interval since(Event& origin) override {
    if (stamp) return stamp->since(*static_cast<ClEvent&>(origin).stamp);
    const std::int64_t zero = static_cast<ClEvent&>(origin).time(CL_PROFILING_COMMAND_END);
    return {time(CL_PROFILING_COMMAND_START) - zero, time(CL_PROFILING_COMMAND_END) - zero};
  }

  std::optional<Stamp> stamp;

 private:
  [[nodiscard]] std::int64_t time(cl_profiling_info which) const {
    cl_ulong nanoseconds = 0;
    check(clGetEventProfilingInfo(get(), which, sizeof nanoseconds, &nanoseconds, nullptr),
          "clGetEventProfilingInfo", owner_.name);
    return static_cast<std::int64_t>(nanoseconds);
  }

  const DeviceContext& owner_;
  Owned<cl_event, clReleaseEvent> handle_;
};

class ClQueue : public Queue {
 public:
  ClQueue(const DeviceContext& owner, cl_command_queue queue) : owner_(owner), handle_(queue) {
    native = queue;
    can_stamp = true;
    can_time =
        (query<cl_command_queue_properties>(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES) &
         CL_QUEUE_PROFILING_ENABLE) != 0;
  }

  EventPointer copy(Direction direction, Place from, Place to, std::size_t bytes,
                    bool timed) override {
    return enqueue("a copy", timed, [&](cl_event* event) {
      if (direction == Direction::to_device) {
        return clEnqueueWriteBuffer(get(), memory_of(to), CL_FALSE, to.offset, bytes,
                                    from.address(), 0, nullptr, event);
      }
      if (direction == Direction::to_host) {
        return clEnqueueReadBuffer(get(), memory_of(from), CL_FALSE, from.offset, bytes,
                                   to.address(), 0, nullptr, event);
      }
      return clEnqueueCopyBuffer(get(), memory_of(from), memory_of(to), from.offset, to.offset,
                                 bytes, 0, nullptr, event);
    });
  }

  EventPointer fill(Place to, std::size_t bytes, std::string_view pattern, bool timed) override {
    return enqueue("clEnqueueFillBuffer", timed, [&](cl_event* event) {
      return clEnqueueFillBuffer(get(), memory_of(to), pattern.data(), pattern.size(), to.offset,
                                 bytes, 0, nullptr, event);
    });
  }

  EventPointer launch(Kernel& kernel, const Launch& launch, bool timed) override {
    const KernelCall call(owner_, kernel, launch);
    return enqueue("clEnqueueNDRangeKernel", timed, [&](cl_event* event) {
      return clEnqueueNDRangeKernel(get(), call.handle(), call.dimensions, nullptr,
                                    call.items.data(), launch.group.data(), 0, nullptr, event);
    });
  }

  Graphs* graphs() override {
    std::call_once(has_asked_for_graphs_, [&] { graphs_ = make_command_buffers(owner_, get()); });
    return graphs_.get();
  }

  EventPointer record(bool timed) override {
    auto marker = enqueue("clEnqueueMarkerWithWaitList", true, [&](cl_event* event) {
      return clEnqueueMarkerWithWaitList(get(), 0, nullptr, event);
    });
    auto& event = static_cast<ClEvent&>(*marker);
    if (timed && !can_time) event.stamp.emplace(event.get(), owner_.name);
    check(clFlush(get()), "clFlush", owner_.name);
    return marker;
  }

  void wait(Event& event) override {
    cl_event handle = static_cast<ClEvent&>(event).get();
    check(clEnqueueBarrierWithWaitList(get(), 1, &handle, nullptr), "clEnqueueBarrierWithWaitList",
          owner_.name);
  }

  void finish() override {
    if (owner_.finish_is_unreliable) return record(false)->wait();
    check(clFinish(get()), "clFinish", owner_.name);
  }

 private:
  [[nodiscard]] cl_command_queue get() const { return handle_.get(); }

  template <class Call>
  EventPointer enqueue(std::string_view what, bool with_event, const Call& call) {
    cl_event event = nullptr;
    check(call(with_event ? &event : nullptr), what, owner_.name);
    return with_event ? std::make_shared<ClEvent>(owner_, event) : nullptr;
  }

  const DeviceContext& owner_;
  Owned<cl_command_queue, clReleaseCommandQueue> handle_;
  std::once_flag has_asked_for_graphs_;
  std::unique_ptr<Graphs> graphs_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(const DeviceContext& owner, cl_command_queue queue) {
  return std::make_unique<ClQueue>(owner, queue);
}

EventPointer make_event(const DeviceContext& owner, cl_event event) {
  return std::make_shared<ClEvent>(owner, event);
}

}  // namespace stoker::backend::opencl
