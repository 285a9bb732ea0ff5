#include "batch/callbacks.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

#include "stoker/batcher.hpp"

namespace stoker {
namespace batch {
namespace {

thread_local const RunningCallback* innermost = nullptr;

/// The waits of callbacks. They never form a cycle, as the one that would close it is left out.
struct Waits {
  std::mutex mutex;
  std::vector<const Wait*> all;
};

Waits& waits() {
  static auto* const waits = new Waits;
  return *waits;
}

bool any_holds_up(const RunningCallback* callback, Position target) {
  for (; callback != nullptr; callback = callback->outer) {
    if (callback->first.batcher == target.batcher && callback->first.request <= target.request)
      return true;
  }
  return false;
}

}  // namespace

RunningCallback::RunningCallback(Position its_first) : first(its_first), outer(innermost) {
  innermost = this;
}

RunningCallback::~RunningCallback() { innermost = outer; }

Wait::Wait(Position target) : target_(target), callbacks_(innermost) {
  if (callbacks_ == nullptr) return;
  const std::lock_guard lock(waits().mutex);
  would_deadlock_ = holds_up(target);
  if (!would_deadlock_) waits().all.push_back(this);
}

Wait::~Wait() {
  if (callbacks_ == nullptr) return;
  const std::lock_guard lock(waits().mutex);
  std::erase(waits().all, this);
}

bool Wait::holds_up(Position target) const {
  return any_holds_up(callbacks_, target) ||
         std::ranges::any_of(waits().all, [&](const Wait* other) {
           return any_holds_up(other->callbacks_, target) && holds_up(other->target_);
         });
}

}  // namespace batch

void detail::await_answer(const Receipt& receipt, const std::function<void()>& wait) {
  const batch::Wait waiting({receipt.batcher, receipt.request});
  if (waiting.would_deadlock()) {
    throw InvalidArgument(
        "a batcher's callback cannot wait for this answer, which comes only after the callback has "
        "returned; keep the future, and wait for it elsewhere");
  }
  wait();
}

}  // namespace stoker
