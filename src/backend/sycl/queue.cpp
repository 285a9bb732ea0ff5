#include "backend/sycl/queue.hpp"

#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "backend/opencl/stamp.hpp"
#include "backend/sycl/graph.hpp"
#include "backend/sycl/launch.hpp"

#include <sycl/backend/opencl.hpp>

namespace stoker::backend::dpcpp {
namespace {

class SyclEvent : public Event {
 public:
  SyclEvent(sycl::event event, const std::string& device)
      : handle(std::move(event)), device_(device) {}

  bool done() override {
    return translated("an event query", device_, [&] {
      return handle.get_info<sycl::info::event::command_execution_status>() ==
                 sycl::info::event_command_status::complete &&
             (!stamp || stamp->is_set());
    });
  }

  void wait() override {
    translated("a wait", device_, [&] { handle.wait_and_throw(); });
  }

  Interval since(Event& origin) override {
    if (stamp) return stamp->since(*static_cast<SyclEvent&>(origin).stamp);
    using sycl::info::event_profiling::command_end;
    using sycl::info::event_profiling::command_start;
    return translated("event profiling", device_, [&] {
      const std::uint64_t zero =
          static_cast<SyclEvent&>(origin).handle.get_profiling_info<command_end>();
      return Interval{static_cast<std::int64_t>(handle.get_profiling_info<command_start>() - zero),
                      static_cast<std::int64_t>(handle.get_profiling_info<command_end>() - zero)};
    });
  }

  sycl::event handle;
  std::optional<opencl::Stamp> stamp;

 private:
  const std::string& device_;
};

class SyclQueue : public Queue, public Graphs {
 public:
  SyclQueue(sycl::queue queue, const std::string& device)
      : queue_(std::move(queue)),
        device_(device),
        has_graphs_(queue_.get_device().has(sycl::aspect::ext_oneapi_limited_graph)) {
    native = &queue_;
    can_stamp = queue_.get_backend() == sycl::backend::opencl;
    can_time = queue_.has_property<sycl::property::queue::enable_profiling>();
  }

  EventPointer copy(Direction /*direction*/, Place from, Place to, std::size_t bytes,
                    bool timed) override {
    return submit("a copy", timed,
                  [&] { return queue_.memcpy(to.address(), from.address(), bytes); });
  }

  EventPointer fill(Place to, std::size_t bytes, std::string_view pattern, bool timed) override {
    std::uint32_t value = 0;
    std::memcpy(&value, pattern.data(), pattern.size());
    return submit("a fill", timed, [&] {
      if (pattern.size() == 4) return queue_.fill(to.address(), value, bytes / 4);
      if (pattern.size() == 2)
        return queue_.fill(to.address(), static_cast<std::uint16_t>(value), bytes / 2);
      return queue_.memset(to.address(), static_cast<int>(value), bytes);
    });
  }

  EventPointer launch(Kernel& kernel, const Launch& launch, bool timed) override {
    return submit("a launch", timed, [&] {
      return queue_.submit(
          [&](sycl::handler& handler) { describe_launch(handler, kernel, launch); });
    });
  }

  Graphs* graphs() override { return has_graphs_ ? this : nullptr; }
  std::unique_ptr<Graph> create_graph() override { return make_graph(queue_, device_); }

  /// Only over OpenCL, whose adapter has no native commands. So the work goes straight to the
  /// command queue, and a marker after it tells SYCL that the queue is busy.
  void submit_native(const NativeWork& work) override {
    translated("a library's work", device_, [&] {
      if (exposed || has_followed_) wait_for_host_tasks();
      const opencl::Owned<cl_command_queue, clReleaseCommandQueue> commands(
          sycl::get_native<sycl::backend::opencl>(queue_));
      work(commands.get());
      cl_event marker = nullptr;
      opencl::check(clEnqueueMarkerWithWaitList(commands.get(), 0, nullptr, &marker),
                    "clEnqueueMarkerWithWaitList", device_);
      const opencl::Owned<cl_event, clReleaseEvent> owned(marker);
      follow(queue_, sycl::make_event<sycl::backend::opencl>({marker}, queue_.get_context()),
             device_);
    });
  }

  EventPointer record(bool timed) override {
    return translated("a barrier", device_, [&] {
      auto event = std::make_shared<SyclEvent>(queue_.ext_oneapi_submit_barrier(), device_);
      if (timed && can_stamp && !can_time) {
        // On an idle queue a barrier has no native event.
        const opencl::Owned<cl_event, clReleaseEvent> marker(
            event->done() ? nullptr : sycl::get_native<sycl::backend::opencl>(event->handle).at(0));
        event->stamp.emplace(marker.get(), device_);
      }
      flush();
      return event;
    });
  }

  void wait(Event& event) override {
    has_followed_ = true;
    follow(queue_, static_cast<SyclEvent&>(event).handle, device_);
  }

  void finish() override {
    translated("a wait", device_, [&] { queue_.wait_and_throw(); });
  }

 private:
  /// SYCL holds commands back from the driver while a host task before them is pending, even one of
  /// a queue that this one follows. Another queue's barrier on them blocks its caller for that
  /// long, and not until the device has run them.
  void wait_for_host_tasks() {
    std::call_once(has_onlooker_, [&] {
      onlooker_ = in_order_queue(queue_.get_context(), queue_.get_device(), false);
    });
    onlooker_->ext_oneapi_submit_barrier({queue_.ext_oneapi_submit_barrier()});
  }

  /// DPC++'s OpenCL adapter answers `ext_oneapi_prod` with clFinish, which waits.
  void flush() {
    if (queue_.get_backend() != sycl::backend::opencl) return queue_.ext_oneapi_prod();
    const opencl::Owned<cl_command_queue, clReleaseCommandQueue> commands(
        sycl::get_native<sycl::backend::opencl>(queue_));
    opencl::check(clFlush(commands.get()), "clFlush", device_);
  }

  template <class Call>
  EventPointer submit(const char* what, bool with_event, const Call& call) {
    if (exposed) refuse_recording(queue_);
    sycl::event event = translated(what, device_, call);
    return with_event ? std::make_shared<SyclEvent>(std::move(event), device_) : nullptr;
  }

  sycl::queue queue_;
  const std::string& device_;
  const bool has_graphs_;
  std::atomic<bool> has_followed_{false};
  std::once_flag has_onlooker_;
  std::optional<sycl::queue> onlooker_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(sycl::queue queue, const std::string& device) {
  return std::make_unique<SyclQueue>(std::move(queue), device);
}

}  // namespace stoker::backend::dpcpp
