#include "device/queue/fault_flags.hpp"

#include <algorithm>
#include <utility>

#include "device/graph/capture.hpp"
#include "device/queue/submission.hpp"

namespace stoker::detail {

void clear(backend::Queue& queue, const FaultFlag& flag) {
  const Memory& word = Access::memory(flag.word);
  queue.fill({word.base, word.offset}, word.bytes, std::string(1, 0), false);
}

std::shared_ptr<FaultFlag> FaultFlags::find(const std::string& message) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(flags_, message, &FaultFlag::message);
  return found == flags_.end() ? nullptr : *found;
}

void FaultFlags::add(const std::shared_ptr<FaultFlag>& flag) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(flags_, flag) == flags_.end()) flags_.push_back(flag);
}

void FaultFlags::watch_for_life(const std::shared_ptr<FaultFlag>& flag) {
  const std::lock_guard lock(mutex_);
  lasting_.push_back(flag);
}

FaultFlags::Flags FaultFlags::take() {
  const std::lock_guard lock(mutex_);
  std::erase_if(lasting_, [&](const std::weak_ptr<FaultFlag>& lasting) {
    const auto flag = lasting.lock();
    if (flag) flags_.push_back(flag);
    return !flag;
  });
  return std::exchange(flags_, {});
}

FaultWatch::FaultWatch(const Queue& queue, const std::string& message) {
  QueueState& state = *Access::state(queue);
  if (const auto capture = Capture::of(state)) {
    flag_ = capture->flag(message);
    return;
  }
  flags_ = &state.fault_flags;
  flag_ = flags_->find(message);
  if (flag_) return;
  flag_ = std::make_shared<FaultFlag>(FaultFlag{message, queue.allocate<std::uint32_t>(1)});
  queue.fill(flag_->word, 0);
}

FaultWatch::~FaultWatch() {
  if (flags_ != nullptr) flags_->add(flag_);
}

void finish_and_read_flags(QueueState& queue) {
  const FaultFlags::Flags flags = queue.fault_flags.take();
  std::vector<std::uint32_t> words(flags.size());
  for (std::size_t index = 0; index < flags.size(); ++index) {
    Submission submission(queue);
    submission.copy(backend::Direction::to_host, submission.use(Access::memory(flags[index]->word)),
                    {&words[index], 0}, sizeof(std::uint32_t));
  }
  queue.progress->finish();
  const FaultFlag* first_set = nullptr;
  for (std::size_t index = flags.size(); index-- > 0;) {
    if (words[index] == 0) continue;
    first_set = flags[index].get();
    // A graph has the same flag in its next replay.
    clear(*queue.queue, *first_set);
    queue.progress->finish();
  }
  const FailedCollectives& failed = queue.device.open().failed_collectives;
  const std::size_t failures = failed.count();
  if (failures != queue.failures_seen && queue.failures_seen.exchange(failures) != failures)
    failed.throw_latest();
  if (first_set == nullptr) return;
  throw InvalidArgument(first_set->message +
                        ". That call was earlier on this queue, and its output is not valid");
}

}  // namespace stoker::detail
