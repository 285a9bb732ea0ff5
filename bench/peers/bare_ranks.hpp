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

}  // namespace stoker::bench
