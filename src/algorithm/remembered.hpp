#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

namespace stoker::algorithm {

/// Values by their keys, for all threads. A program may make up any number of expressions, so when
/// there are too many it forgets them all. Use it only for what can be made again.
template <class Value>
class Remembered {
 public:
  /// Calls `make` if there is no value yet, and holds no lock meanwhile.
  template <class Make>
  Value find_or_make(std::string key, const Make& make) {
    {
      const std::lock_guard lock(mutex_);
      if (const auto known = values_.find(key); known != values_.end()) return known->second;
    }
    Value made = make();
    const std::lock_guard lock(mutex_);
    if (values_.size() == kMostValues) values_.clear();
    return values_.emplace(std::move(key), std::move(made)).first->second;
  }

 private:
  static constexpr std::size_t kMostValues = 2048;

  std::mutex mutex_;
  std::unordered_map<std::string, Value> values_;
};

}  // namespace stoker::algorithm
