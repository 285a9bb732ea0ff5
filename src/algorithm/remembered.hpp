#pragma once

#include <mutex>
#include <string>
#include <type_traits>
#include <unordered_map>

namespace stoker::algorithm {

/// Adds texts and plain values to a key, so that no other parts of those types give the same one.
/// Every call of an algorithm makes several keys, and formatting them would double its cost.
template <class... Parts>
void add_to_key(std::string& key, const Parts&... parts) {
  const auto add_bytes = [&](const auto& value) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a part may be a pointer
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  const auto add = [&]<class Part>(const Part& part) {
    if constexpr (std::is_scalar_v<Part>) {
      add_bytes(part);
    } else {
      add_bytes(part.size());
      key += part;
    }
  };
  (add(parts), ...);
}

template <class... Parts>
std::string key_of(const Parts&... parts) {
  constexpr std::size_t kUsualLength = 768;
  std::string key;
  key.reserve(kUsualLength);
  add_to_key(key, parts...);
  return key;
}

/// Values by their keys, for all threads. A program may make up any number of expressions, so when
/// there are too many it forgets them all. Use it only for what can be made again.
template <class Value>
class Remembered {
 public:
  /// Calls `make` if there is no value yet, and holds no lock meanwhile.
  template <class Make>
  Value find_or_make(const std::string& key, const Make& make) {
    {
      const std::lock_guard lock(mutex_);
      if (const auto known = values_.find(key); known != values_.end()) return known->second;
    }
    Value made = make();
    const std::lock_guard lock(mutex_);
    if (values_.size() == kMostValues) values_.clear();
    return values_.emplace(key, std::move(made)).first->second;
  }

 private:
  static constexpr std::size_t kMostValues = 2048;

  std::mutex mutex_;
  std::unordered_map<std::string, Value> values_;
};

}  // namespace stoker::algorithm
