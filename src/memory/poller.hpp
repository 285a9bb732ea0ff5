#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "memory/progress.hpp"

namespace stoker::memory {

/// Asks the driver about each queue only until it has once said no.
class Poller {
 public:
  bool completed(Progress& queue, Epoch epoch) {
    if (queue.completed(epoch)) return true;
    const auto behind = [&](const auto& busy) {
      return busy.first == &queue && busy.second <= epoch;
    };
    if (std::any_of(busy_.begin(), busy_.end(), behind)) return false;
    if (queue.poll(epoch)) return true;
    busy_.emplace_back(&queue, epoch);
    return false;
  }

 private:
  std::vector<std::pair<const Progress*, Epoch>> busy_;
};

}  // namespace stoker::memory
