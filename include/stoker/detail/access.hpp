#pragma once

#include <utility>

#include "stoker/detail/memory.hpp"

namespace stoker::detail {

/// The library's way into its own handles.
struct Access {
  template <class Handle>
  static const auto& state(const Handle& handle) {
    return handle.state_;
  }
  template <class Handle>
  static auto& mutable_state(Handle& handle) {
    return handle.state_;
  }
  template <class AnyView>
  static const Memory& memory(const AnyView& view) {
    return view.memory_;
  }
  /// With a pattern whose size is known only at run time.
  template <class AnyQueue, class Bytes>
  static void fill(const AnyQueue& queue, const Bytes& pattern, const Memory& to) {
    queue.repeat(pattern.data(), pattern.size(), to);
  }
  template <class Handle, class... Parts>
  static Handle make(Parts&&... parts) {
    return Handle(std::forward<Parts>(parts)...);
  }
};

}  // namespace stoker::detail
