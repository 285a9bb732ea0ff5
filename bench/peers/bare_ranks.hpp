#pragma once

#include <span>
#include <stoker/communicator.hpp>

namespace stoker::bench {

/// A transport's library called directly: the peer of the collectives.
class BareRanks {
 public:
  virtual ~BareRanks() = default;
  virtual void sum(std::span<float> values) = 0;
};

/// What a peer exports as `stoker_peer`. Gloo's ranks meet in `folder`.
using BareRanksEntry = BareRanks*(int rank, int size, const char* folder);

/// The same for a library that takes a device's memory, on a CUDA stream.
class BareDeviceRanks {
 public:
  virtual ~BareDeviceRanks() = default;
  virtual void sum(void* floats, std::size_t count, void* stream) = 0;
};

/// Its ranks meet through `ranks`, on the device whose context is current.
using BareDeviceRanksEntry = BareDeviceRanks*(const Communicator& ranks);

}  // namespace stoker::bench
