#include "stoker/replay.hpp"

#include <algorithm>
#include <tuple>

#include "memory/pool.hpp"

namespace stoker {
namespace {

class UnbackedRange : public backend::AddressRange {
 public:
  bool map(std::size_t /*offset*/, std::size_t /*bytes*/) override { return true; }
  void unmap(std::size_t /*offset*/, std::size_t /*bytes*/) noexcept override {}
};

/// Hands out slabs and ranges with no memory behind them.
class UnbackedUpstream : public memory::Upstream {
 public:
  explicit UnbackedUpstream(PoolGrowth growth) : growth_(growth) {}

  std::unique_ptr<backend::AddressRange> reserve_addresses(std::size_t /*bytes*/) override {
    return growth_ == PoolGrowth::in_place ? std::make_unique<UnbackedRange>() : nullptr;
  }
  std::optional<backend::Slab> allocate(std::size_t /*bytes*/) override { return backend::Slab{}; }
  void release(const backend::Slab& /*slab*/) noexcept override {}

 private:
  PoolGrowth growth_;
};

}  // namespace

PoolStatistics replay_allocations(std::span<const RecordedAllocation> trace, PoolGrowth growth) {
  // In time order, with frees first.
  std::vector<std::tuple<std::size_t, bool, std::size_t>> events;
  for (std::size_t index = 0; index < trace.size(); ++index) {
    const auto& [allocated_at, freed_at, bytes] = trace[index];
    if (freed_at < allocated_at)
      throw InvalidArgument("a buffer of the trace is freed before it is allocated");
    if (bytes == 0 || allocated_at == freed_at) continue;
    events.emplace_back(allocated_at, true, index);
    events.emplace_back(freed_at, false, index);
  }
  std::sort(events.begin(), events.end());

  memory::Pool pool(std::make_unique<UnbackedUpstream>(growth), {});
  memory::Arena& arena = pool.open(std::make_shared<memory::Progress>(nullptr));
  std::vector<memory::Block*> blocks(trace.size());
  for (const auto& [time, allocates, index] : events) {
    if (allocates) {
      blocks[index] = pool.allocate(arena, {trace[index].bytes});
    } else {
      memory::Pool::free(blocks[index]);
    }
  }
  return pool.statistics();
}

}  // namespace stoker
