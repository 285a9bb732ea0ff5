#include "cluster/stream_watch.hpp"

#include <fmt/format.h>

#include <future>
#include <set>

#include "base/process.hpp"
#include "cluster/communicator_state.hpp"

namespace stoker::cluster {
namespace {

using namespace std::chrono_literals;

/// Rounds are counted and not timed, so that a job may be suspended and resumed.
constexpr std::chrono::milliseconds kRound = 50ms;
/// A kernel that is aborted may still let its neighbours' kernels end, with wrong sums. The other
/// ranks time out at about the same moment, and get so long to note the failure first.
constexpr std::chrono::milliseconds kGrace = 1s;
constexpr std::chrono::milliseconds kLongestParting = 2s;

}  // namespace

StreamWatch::Submitting::Submitting(StreamWatch& watch, detail::QueueState& queue, const char* name)
    : watch_(watch), queue_(queue) {
  const std::lock_guard lock(watch_.mutex_);
  if (watch_.has_failed_) throw CollectiveError(watch_.ranks_.failure());
  watch_.queued_.push_back({name, &queue.device, watch_.ranks_.timeout});
}

StreamWatch::Submitting::~Submitting() {
  const std::lock_guard lock(watch_.mutex_);
  if (!watch_.queued_.empty() && !watch_.queued_.back().end) watch_.queued_.pop_back();
}

void StreamWatch::Submitting::mark_end() const {
  backend::EventPointer end = queue_.queue->record(false);
  const std::lock_guard lock(watch_.mutex_);
  watch_.queued_.back().end = std::move(end);
}

StreamWatch::StreamWatch(detail::CommunicatorState& ranks,
                         std::shared_ptr<transport::StreamLibrary> library)
    : ranks_(ranks), library_(std::move(library)) {}

StreamWatch::~StreamWatch() {
  if (process::state == process::State::forked) {
    // The thread is the parent's, and the events are its driver's.
    static_cast<void>(new (std::nothrow) std::pair(std::move(thread_), std::move(queued_)));
    return;
  }
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  closing_.notify_one();
  thread_.join();
  if (!process::drivers_usable()) {
    static_cast<void>(new (std::nothrow) std::deque(std::move(queued_)));
    return;
  }
  std::packaged_task<void()> task([library = library_] { library->disconnect(); });
  const std::future<void> parted = task.get_future();
  std::thread(std::move(task)).detach();
  parted.wait_for(kLongestParting);
}

void StreamWatch::patrol() {
  std::unique_lock lock(mutex_);
  while (!(is_closing_ && queued_.empty())) {
    closing_.wait_for(lock, kRound);
    if (!process::drivers_usable()) return;
    const std::string reason = look_for_failure(kRound);
    if (!reason.empty()) return fail(lock, reason);
  }
}

std::string StreamWatch::look_for_failure(transport::Seconds elapsed) try {
  stuck_ += elapsed;
  for (; !queued_.empty() && queued_.front().end && queued_.front().end->done();
       queued_.pop_front())
    stuck_ = {};
  if (queued_.empty()) {
    stuck_ = {};
    return {};
  }
  if (std::string known = ranks_.failure(); !known.empty()) return known;
  if (std::string failure = library_->failure(); !failure.empty()) return failure;
  const Queued& first = queued_.front();
  if (stuck_ <= first.timeout) return {};
  return fmt::format("its {} on {} has not ended in {:g} s, so another rank has hung", first.name,
                     first.device->id, first.timeout.count());
} catch (const Error& error) {
  return error.what();
}

void StreamWatch::fail(std::unique_lock<std::mutex>& lock, const std::string& reason) {
  ranks_.abandon(reason);
  has_failed_ = true;
  std::set<detail::DeviceState*> devices;
  for (const Queued& each : queued_) devices.insert(each.device);
  for (detail::DeviceState* device : devices) {
    device->open().failed_collectives.add(
        ranks_.failure() +
        ". A collective was still queued on the device, and its result is not valid");
  }
  lock.unlock();
  std::this_thread::sleep_for(kGrace);
  library_->abort();
}

}  // namespace stoker::cluster
