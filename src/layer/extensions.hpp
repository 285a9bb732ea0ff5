#pragma once

#include <atomic>

#include "layer/dispatch.hpp"

namespace stoker::layer {

/// A function that programs call by its address, past the loader. The layer hands out its own in
/// that place. It can stand in for one driver's only, so a second driver's goes unrecorded.
template <class Function>
class Extension {
 public:
  /// What to give the program that asked a driver for the function and would get `address`.
  void* wrap(void* address, Function own) {
    void* first = nullptr;
    if (address == nullptr) return nullptr;
    const bool is_ours = address_.compare_exchange_strong(first, address) || first == address;
    return is_ours ? reinterpret_cast<void*>(own) : address;
  }

  [[nodiscard]] Function driver() const { return reinterpret_cast<Function>(address_.load()); }

 private:
  std::atomic<void*> address_{nullptr};
};

}  // namespace stoker::layer
