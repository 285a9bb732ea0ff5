#include "device/queue/fault_flags.hpp"

#include <algorithm>
#include <utility>

#include "device/queue/queue_state.hpp"

namespace stoker::detail {

std::shared_ptr<FaultFlag> FaultFlags::find(const std::string& message) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(flags_, message, &FaultFlag::message);
  return found == flags_.end() ? nullptr : *found;
}

void FaultFlags::add(const std::shared_ptr<FaultFlag>& flag) {
  const std::lock_guard lock(mutex_);
  if (std::ranges::find(flags_, flag) == flags_.end()) flags_.push_back(flag);
}

FaultFlags::Flags FaultFlags::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(flags_, {});
}

FaultWatch::FaultWatch(const Queue& queue, const std::string& message)
    : flags_(Access::state(queue)->fault_flags), flag_(flags_.find(message)) {
  if (flag_) return;
  flag_ = std::make_shared<FaultFlag>(FaultFlag{message, queue.allocate<std::uint32_t>(1)});
  queue.fill(flag_->word, 0);
}

FaultWatch::~FaultWatch() { flags_.add(flag_); }

void finish_and_read_flags(QueueState& queue) {
  const FaultFlags::Flags flags = queue.fault_flags.take();
  std::vector<std::uint32_t> words(flags.size());
  for (std::size_t index = 0; index < flags.size(); ++index) {
    Submission submission(queue);
    queue.copy(backend::Direction::to_host, submission.use(Access::memory(flags[index]->word)),
               {&words[index], 0}, sizeof(std::uint32_t));
  }
  queue.progress->finish();
  for (std::size_t index = 0; index < flags.size(); ++index) {
    if (words[index] == 0) continue;
    throw InvalidArgument(flags[index]->message +
                          ". That call was earlier on this queue, and its output is not valid");
  }
}

}  // namespace stoker::detail
