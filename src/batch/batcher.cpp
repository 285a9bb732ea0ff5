#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>

#include "base/process.hpp"
#include "batch/callbacks.hpp"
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

  /// Closes and deletes it. From one of its own callbacks, that is left to another thread.
  static void retire(BatcherState* state) {
    // A forked child has none of its threads to join.
    if (process::state == process::State::forked) return;
    if (state->close()) {
      delete state;
    } else {
      std::thread(retire, state).detach();
    }
  }

  Receipt submit(std::span<const std::byte> request, UntypedBatcher::Reply reply, bool may_wait) {
    const BatcherOptions& options = pipeline_.options;
    process::require_drivers();
    if (request.size() != options.input_size) {
      throw InvalidArgument(fmt::format("this batcher's requests have {} bytes, not {}",
                                        options.input_size, request.size()));
    }
    Lock lock(mutex_);
    if (may_wait && !has_room()) {
      const batch::Wait waiting({number_, batch::Position::kEnd});
      if (!waiting.would_deadlock()) room_.wait(lock, [&] { return closed_ || has_room(); });
    }
    if (closed_) throw InvalidArgument("the batcher is closed");
    if (!has_room() && !may_wait) return {};
    Receipt receipt{Admission::gathered, number_, requests_};
    if (!has_room()) {
      overflow_.push_back({{request.begin(), request.end()}, std::move(reply)});
      ++requests_;
      return receipt;
    }
    const bool is_alone = sealed_ == answered_ && !is_filling() && !starting_;
    const bool starter_must_look = gather(request, std::move(reply), receipt.request);
    ++requests_;
    if (is_alone) {
      // A lone request need not wait for another thread to wake.
      sealed_ = answered_ + 1;
      start_one(lock);
      receipt.admission = Admission::started;
      if (has_unstarted() || closed_) to_start_.notify_one();
    } else if (starter_must_look) {
      to_start_.notify_one();
    }
    return receipt;
  }

  /// Returns false, without waiting, if the answers need the calling callback to return first.
  bool close() {
    if (process::state == process::State::forked) return true;
    Lock lock(mutex_);
    closed_ = true;
    lock.unlock();
    room_.notify_all();
    to_start_.notify_one();
    const batch::Wait waiting({number_, batch::Position::kEnd});
    if (waiting.would_deadlock()) return false;
    std::call_once(join_once_, [&] {
      starter_.join();
      answerer_.join();
    });
    return true;
  }

  BatcherStatistics statistics() {
    const Lock lock(mutex_);
    return {requests_, started_};
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Lock = std::unique_lock<std::mutex>;

  /// A request from a callback that found no room, and could not wait for any.
  struct Overflow {
    std::vector<std::byte> request;
    UntypedBatcher::Reply reply;
  };

  static std::uint64_t next_number() {
    static std::atomic<std::uint64_t> last{0};
    return ++last;
  }

  batch::Batch& at(std::size_t number) { return ring_[number % ring_.size()]; }
  [[nodiscard]] bool has_room() const { return sealed_ < answered_ + ring_.size(); }
  bool is_filling() { return has_room() && !at(sealed_).replies.empty(); }
  bool has_unstarted() { return started_ < sealed_ || is_filling(); }

  /// Adds a request to the filling batch. Returns whether that gave it a deadline or sealed it.
  bool gather(std::span<const std::byte> request, UntypedBatcher::Reply reply,
              std::uint64_t number) {
    const BatcherOptions& options = pipeline_.options;
    batch::Batch& batch = at(sealed_);
    std::memcpy(&batch.requests[batch.replies.size() * request.size()], request.data(),
                request.size());
    batch.replies.push_back(std::move(reply));
    const bool first = batch.replies.size() == 1;
    const bool full = batch.replies.size() == options.max_batch;
    if (first) {
      batch.first_request = number;
      batch.deadline = Clock::now() + std::min<std::chrono::microseconds>(options.max_delay,
                                                                          std::chrono::hours(24));
    }
    if (full) ++sealed_;
    return first || full;
  }

  /// The overflow takes new room first, so there is room only while it is empty.
  void share_new_room() {
    for (; !overflow_.empty() && has_room(); overflow_.pop_front()) {
      Overflow& oldest = overflow_.front();
      if (gather(oldest.request, std::move(oldest.reply), requests_ - overflow_.size()))
        to_start_.notify_one();
    }
    room_.notify_all();
  }

  void start_one(Lock& lock) {
    starting_ = true;
    const bool alone = ended_ == started_;
    batch::Batch& batch = at(started_);
    lock.unlock();
    {
      const batch::RunningCallback running({number_, batch.first_request});
      pipeline_.start(batch, alone);
    }
    lock.lock();
    starting_ = false;
    ++started_;
    to_answer_.notify_one();
  }

  void start_batches() {
    Lock lock(mutex_);
    while (!closed_ || has_unstarted() || !overflow_.empty()) {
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
    to_answer_.notify_one();
  }

  void answer_batches() {
    Lock lock(mutex_);
    for (;; ++answered_, share_new_room()) {
      to_answer_.wait(lock, [&] { return ended_ < started_ || all_started_; });
      if (ended_ == started_) return;
      batch::Batch& batch = at(ended_);
      lock.unlock();
      batch::Pipeline::await(batch);
      lock.lock();
      if (++ended_ == started_ && is_filling()) to_start_.notify_one();
      lock.unlock();
      {
        const batch::RunningCallback running({number_, batch.first_request});
        pipeline_.answer(batch);
      }
      lock.lock();
    }
  }

  const std::uint64_t number_ = next_number();
  batch::Pipeline pipeline_;
  std::vector<batch::Batch> ring_;
  std::deque<Overflow> overflow_;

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

  std::once_flag join_once_;
  std::thread starter_;
  std::thread answerer_;
};

UntypedBatcher::UntypedBatcher(const Device& device, const BatcherOptions& options, Work work)
    : state_(new BatcherState(device, options, std::move(work)), BatcherState::retire) {}

UntypedBatcher::UntypedBatcher(UntypedBatcher&&) noexcept = default;
UntypedBatcher& UntypedBatcher::operator=(UntypedBatcher&&) noexcept = default;

UntypedBatcher::~UntypedBatcher() = default;

Receipt UntypedBatcher::submit(std::span<const std::byte> request, Reply reply,
                               bool may_wait) const {
  return state_->submit(request, std::move(reply), may_wait);
}

void UntypedBatcher::close() const { state_->close(); }

BatcherStatistics UntypedBatcher::statistics() const { return state_->statistics(); }

}  // namespace stoker::detail
