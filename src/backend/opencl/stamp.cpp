#include "backend/opencl/stamp.hpp"

#include <chrono>

namespace stoker::backend::opencl {

Stamp::Stamp(cl_event event, std::string_view device)
    : nanoseconds_(std::make_shared<std::atomic<std::int64_t>>(0)) {
  using Shared = decltype(nanoseconds_);
  const auto set = [](cl_event /*event*/, cl_int /*status*/, void* data) {
    const std::unique_ptr<Shared> target(static_cast<Shared*>(data));
    **target =
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
    (*target)->notify_all();
  };
  auto data = std::make_unique<Shared>(nanoseconds_);
  if (event == nullptr) {
    set(event, CL_COMPLETE, data.get());
  } else {
    check(clSetEventCallback(event, CL_COMPLETE, set, data.get()), "clSetEventCallback", device);
  }
  static_cast<void>(data.release());
}

Interval Stamp::since(const Stamp& origin) const {
  origin.nanoseconds_->wait(0);
  nanoseconds_->wait(0);
  const std::int64_t elapsed = *nanoseconds_ - *origin.nanoseconds_;
  return {elapsed, elapsed};
}

}  // namespace stoker::backend::opencl
