#pragma once

#include <string_view>

#include "algorithm/numbers.hpp"

namespace stoker::algorithm {

/// A buffer with the name that it has in an algorithm's signature.
struct Named {
  std::string_view name;
  Numbers numbers;
};

/// Checks the arguments of one call of an algorithm. Each error is an InvalidArgument that names
/// the algorithm and the argument. An algorithm checks everything before its first launch, so a
/// refused call has changed nothing.
class Call {
 public:
  /// `algorithm` and `queue` must outlive this.
  Call(std::string_view algorithm, const Queue& queue) : algorithm_(algorithm), queue_(queue) {}

  [[nodiscard]] std::string_view algorithm() const { return algorithm_; }
  [[nodiscard]] const Queue& queue() const { return queue_; }

  [[noreturn]] void refuse(std::string_view why) const;

  /// The buffer is live and on the queue's device.
  void require_present(const Named& buffer) const;
  /// That, and kernels on this device can compute with its type.
  void require_usable(const Named& buffer) const;
  void require_computable(std::string_view name, NumberType type) const;
  void require_type(const Named& buffer, NumberType type) const;
  void require_size(const Named& buffer, std::size_t count) const;
  void require_same_size(const Named& buffer, const Named& like) const;
  void require_apart(const Named& written, const Named& other) const;
  /// For work that reads each element before it writes the one at the same place.
  void require_apart_or_in_place(const Named& written, const Named& read) const;

 private:
  std::string_view algorithm_;
  const Queue& queue_;
};

/// Whether two views share a byte.
bool overlap(const Numbers& one, const Numbers& other);

}  // namespace stoker::algorithm
