#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

#include "base/process.hpp"
#include "batch/pipeline.hpp"

namespace stoker::detail {

/// Batches go round a ring. Counted from the start, those below `answered_` are free again, those
/// below `ended_` are off the device, those below `started_` have gone to it, those below `sealed_`
/// take no more requests, and number `sealed_` is filling.
class BatcherState {
 public:
  BatcherState(const Device& device, const BatcherOptions& options, UntypedBatcher::Work work)
      : pipeline_(device, options, std::move(work)) {
    while (ring_.size() < options.max_batches) ring_.push_back(pipeline_.make_batch());
    starter_ = std::thread([this] { start_batches(); });
    answerer_ = std::thread([this] { answer_batches(); });
  }
  BatcherState(const BatcherState&) = delete;
  BatcherState& operator=(const BatcherState&) = delete;
  ~BatcherState() { close(); }

  Admission submit(std::span<const std::byte> request, UntypedBatcher::Reply reply, bool may_wait) {
    const BatcherOptions& options = pipeline_.options;
    process::require_drivers();
    if (request.size() != options.input_size) {
      throw InvalidArgument(fmt::format("this batcher's requests have {} bytes, not {}",
                                        options.input_size, request.size()));
    }
    Lock lock(mutex_);
    if (may_wait) room_.wait(lock, [&] { return closed_ || has_room(); });
    if (closed_) throw InvalidArgument("the batcher is closed");
    if (!has_room()) return Admission::refused;
    batch::Batch& batch = at(sealed_);
    std::memcpy(&batch.requests[batch.replies.size() * request.size()], request.data(),
                request.size());
    batch.replies.push_back(std::move(reply));
    ++requests_;
    const bool first = batch.replies.size() == 1;
    const bool full = batch.replies.size() == options.max_batch;
    if (first)
      batch.deadline = Clock::now() + std::min<std::chrono::microseconds>(options.max_delay,
                                                                          std::chrono::hours(24));
    // A lone request need not wait for another thread to wake.
    if (first && sealed_ == answered_ && !starting_) {
      ++sealed_;
      start_one(lock);
      if (has_unstarted() || closed_) to_start_.notify_one();
      return Admission::started;
    }
    if (first || full) {
      sealed_ += full ? 1 : 0;
      to_start_.notify_one();
    }
    return Admission::gathered;
  }

  void close() {
    std::call_once(close_once_, [&] {
      Lock lock(mutex_);
      closed_ = true;
      lock.unlock();
      room_.notify_all();
      to_start_.notify_one();
      starter_.join();
      to_answer_.notify_one();
      answerer_.join();
    });
  }

  BatcherStatistics statistics() {
    const Lock lock(mutex_);
    return {requests_, started_};
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  batch::Batch& at(std::size_t number) { return ring_[number % ring_.size()]; }
  [[nodiscard]] bool has_room() const { return sealed_ < answered_ + ring_.size(); }
  bool is_filling() { return has_room() && !at(sealed_).replies.empty(); }
  bool has_unstarted() { return started_ < sealed_ || is_filling(); }

  void start_one(Lock& lock) {
    starting_ = true;
    const bool alone = ended_ == started_;
    batch::Batch& batch = at(started_);
    lock.unlock();
    pipeline_.start(batch, alone);
    lock.lock();
    starting_ = false;
    ++started_;
    to_answer_.notify_one();
  }

  void start_batches() {
    Lock lock(mutex_);
    while (!closed_ || has_unstarted()) {
      if (starting_ || !has_unstarted()) {
        to_start_.wait(lock);
      } else if (started_ < sealed_) {
        start_one(lock);
      } else if (const auto deadline = at(sealed_).deadline;
                 closed_ || ended_ == started_ || Clock::now() >= deadline) {
        ++sealed_;
      } else {
        to_start_.wait_until(lock, deadline);
      }
    }
    all_started_ = true;
  }

  void answer_batches() {
    Lock lock(mutex_);
    for (;; ++answered_, room_.notify_all()) {
      to_answer_.wait(lock, [&] { return ended_ < started_ || all_started_; });
      if (ended_ == started_) return;
      batch::Batch& batch = at(ended_);
      lock.unlock();
      batch::Pipeline::await(batch);
      lock.lock();
      if (++ended_ == started_ && is_filling()) to_start_.notify_one();
      lock.unlock();
      pipeline_.answer(batch);
      lock.lock();
    }
  }

  batch::Pipeline pipeline_;
  std::vector<batch::Batch> ring_;

  std::mutex mutex_;
  std::condition_variable room_;
  std::condition_variable to_start_;
  std::condition_variable to_answer_;
  std::size_t requests_ = 0;
  std::size_t sealed_ = 0;
  std::size_t started_ = 0;
  std::size_t ended_ = 0;
  std::size_t answered_ = 0;
  bool starting_ = false;
  bool closed_ = false;
  bool all_started_ = false;

  std::once_flag close_once_;
  std::thread starter_;
  std::thread answerer_;
};

UntypedBatcher::UntypedBatcher(const Device& device, const BatcherOptions& options, Work work)
    : state_(std::make_shared<BatcherState>(device, options, std::move(work))) {}

UntypedBatcher::UntypedBatcher(UntypedBatcher&&) noexcept = default;
UntypedBatcher& UntypedBatcher::operator=(UntypedBatcher&&) noexcept = default;

UntypedBatcher::~UntypedBatcher() {
  // A forked child has none of its threads to join.
  if (process::state == process::State::forked)
    static_cast<void>(new (std::nothrow) std::shared_ptr(std::move(state_)));
}

Receipt UntypedBatcher::submit(std::span<const std::byte> request, Reply reply,
                               bool may_wait) const {
  return {state_->submit(request, std::move(reply), may_wait)};
}

void await_answer(const Receipt& /*receipt*/, const std::function<void()>& wait) { wait(); }

void UntypedBatcher::close() const { state_->close(); }

BatcherStatistics UntypedBatcher::statistics() const { return state_->statistics(); }

}  // namespace stoker::detail
