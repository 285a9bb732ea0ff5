#pragma once

#include <span>

#include "stoker/detail/collectives.hpp"

namespace stoker::cluster {

using detail::Elements;

/// Moves a collective's data, which may be a device's, in the order of its queue. Calls come one at
/// a time, once all ranks have agreed on the call and on this transport.
class DeviceTransport {
 public:
  virtual ~DeviceTransport() = default;
  virtual void all_reduce(const Elements& values, Reduction reduction) = 0;
  virtual void reduce_scatter(const Elements& values, const Elements& part,
                              Reduction reduction) = 0;
  virtual void broadcast(const Elements& values, std::size_t root) = 0;
  /// `sizes` has the bytes of each rank's part.
  virtual void all_gather(const Elements& part, const Elements& all,
                          std::span<const std::size_t> sizes) = 0;
};

}  // namespace stoker::cluster
