#include <mutex>
#include <utility>

#include "backend/sycl/queue.hpp"

namespace stoker::backend::dpcpp {
namespace {

/// Stoker's commands run on an in-order queue of its own, which is tied to the program's by a
/// barrier on either side of each. That queue can time them, whether or not the program's can.
class OutOfOrderQueue : public Queue {
 public:
  OutOfOrderQueue(sycl::queue queue, std::unique_ptr<Queue> ordered, const std::string& device)
      : theirs_(std::move(queue)),
        ordered_(std::move(ordered)),
        ours_(*static_cast<sycl::queue*>(ordered_->native)),
        device_(device) {
    ordered_->expose();
    native = &theirs_;
    can_time = ordered_->can_time;
    can_stamp = ordered_->can_stamp;
    overlaps_native_work = true;
  }

  EventPointer copy(Direction direction, Place from, Place to, std::size_t bytes,
                    bool timed) override {
    return between_barriers([&] { return ordered_->copy(direction, from, to, bytes, timed); });
  }
  EventPointer fill(Place to, std::size_t bytes, std::string_view pattern, bool timed) override {
    return between_barriers([&] { return ordered_->fill(to, bytes, pattern, timed); });
  }
  EventPointer launch(Kernel& kernel, const Launch& launch, bool timed) override {
    return between_barriers([&] { return ordered_->launch(kernel, launch, timed); });
  }
  void submit_native(const NativeWork& work) override {
    between_barriers([&] {
      ordered_->submit_native(work);
      return EventPointer();
    });
  }
  EventPointer record(bool timed) override {
    return between_barriers([&] { return ordered_->record(timed); });
  }
  void wait(Event& event) override {
    between_barriers([&] {
      ordered_->wait(event);
      return EventPointer();
    });
  }

  void finish() override {
    translated("a wait", device_, [&] { theirs_.wait_and_throw(); });
    ordered_->finish();
  }

 private:
  template <class Command>
  EventPointer between_barriers(const Command& command) {
    refuse_recording(theirs_);
    const std::lock_guard lock(mutex_);
    order(theirs_, ours_);
    EventPointer event = command();
    order(ours_, theirs_);
    return event;
  }

  /// Unlike `follow`, this blocks while `earlier` waits for a host task, and it must. On an
  /// out-of-order queue, DPC++ 2025.3 lets `queue.memcpy` and the like overtake a barrier that it
  /// is still holding back.
  void order(sycl::queue& earlier, sycl::queue& later) const {
    translated("a barrier", device_,
               [&] { later.ext_oneapi_submit_barrier({earlier.ext_oneapi_submit_barrier()}); });
  }

  sycl::queue theirs_;
  const std::unique_ptr<Queue> ordered_;
  sycl::queue& ours_;
  const std::string& device_;
  std::mutex mutex_;
};

}  // namespace

std::unique_ptr<Queue> make_out_of_order_queue(sycl::queue queue, std::unique_ptr<Queue> ordered,
                                               const std::string& device) {
  return std::make_unique<OutOfOrderQueue>(std::move(queue), std::move(ordered), device);
}

}  // namespace stoker::backend::dpcpp
