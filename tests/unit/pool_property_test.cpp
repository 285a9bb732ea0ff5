
#include <future>
#include <list>
#include <random>

#include "base/numbers.hpp"
#include "property.hpp"
#include "unit/mock_driver.hpp"

namespace stoker::memory {
namespace {

enum class Bug { none, undeclared_use, lost_wait };

struct Scenario {
  unsigned seed;
  MemoryKind kind = MemoryKind::device;
  bool with_faults = false;
  bool pass_through = false;
  Bug bug = Bug::none;
  bool in_place = false;
};

/// Random programs over queues that run in a random order. The rule: when work of one tenant of
/// some bytes runs, or the host touches them, no work of an earlier tenant may still be waiting.
class Simulation {
 public:
  explicit Simulation(const Scenario& scenario, std::size_t limit = 24 * kMiB)
      : scenario_(scenario),
        pool_(
            std::make_unique<mock::Upstream>(memory_),
            {.kind = scenario.kind, .total_bytes = limit, .pass_through = scenario.pass_through}) {
    memory_.on_release = [this](std::uintptr_t first, std::size_t bytes) {
      const Tenant driver{SIZE_MAX, first, first + bytes};
      touch(driver);
      for (const Tenant& tenant : live_) require(!overlap(tenant, driver), "a live block was lost");
    };
    memory_.can_map = scenario.in_place;
    if (scenario.with_faults)
      memory_.faults.strikes = [random = std::mt19937(scenario.seed)]() mutable {
        return random() % 8 == 0;
      };
  }

  /// Several threads may do this at once.
  void play(unsigned seed, int steps) {
    std::mt19937 random(seed);
    std::vector<std::unique_ptr<mock::Client>> clients(3);
    for (int step = 0; step < steps; ++step) {
      for (auto& client : clients) {
        if (!client) client = open(random);
      }
      try {
        act(random, clients);
      } catch (const Error&) {
        // A planted failure, or the limit. The pool must go on working.
      }
    }
  }

  /// Returns the first broken rule, or nothing.
  std::string finish() {
    memory_.faults.strikes = [] { return false; };
    std::size_t live = 0;
    for (const Tenant& tenant : live_) live += tenant.last - tenant.first;
    require(pool_.statistics().live_bytes == live, "the statistics are wrong");
    require(pool_.statistics().peak_reserved_bytes <= pool_.statistics().limit_bytes,
            "the limit was passed");
    for (const Tenant& tenant : std::exchange(live_, {})) Pool::free(tenant.block);
    for (const auto& stream : streams_) stream->run_to(SIZE_MAX);
    pool_.trim();
    require(memory_.held == 0 && memory_.ranges == 0 && pool_.statistics().reserved_bytes == 0,
            "not everything was returned");
    return broken_;
  }

 private:
  struct Tenant {
    std::size_t number;
    std::uintptr_t first;
    std::uintptr_t last;
    Block* block = nullptr;
  };

  static bool overlap(const Tenant& a, const Tenant& b) {
    return a.first < b.last && b.first < a.last;
  }

  void require(bool holds, const char* rule) {
    if (!holds && broken_.empty()) broken_ = rule;
  }

  void touch(const Tenant& tenant) {
    for (const Tenant& other : waiting_)
      require(other.number >= tenant.number || !overlap(other, tenant), "a use was overtaken");
  }

  std::unique_ptr<mock::Client> open(std::mt19937& random) {
    auto client = std::make_unique<mock::Client>(pool_, memory_.faults);
    client->queue.ignores_waits = scenario_.bug == Bug::lost_wait;
    if (random() % 3 == 0) client->progress->expose();
    const std::lock_guard lock(mock::mutex);
    streams_.push_back(client->queue.stream);
    return client;
  }

  void allocate(mock::Client& client, std::mt19937& random) {
    const unsigned large_bits = scenario_.in_place ? 23 : 21;
    const std::size_t bytes =
        1 + random() % (std::size_t{1} << (random() % 2 == 0 ? large_bits : 12));
    const std::size_t alignment = random() % 8 == 0 ? std::size_t{1} << random() % 17 : 1;
    Block* block = client.allocate(bytes, alignment);
    const std::lock_guard lock(mock::mutex);
    const Tenant tenant{++tenants_, mock::address(block), mock::address(block) + bytes, block};
    require(tenant.first % std::max<std::size_t>(alignment, 256) == 0, "a block is misaligned");
    require(memory_.backed_bytes(tenant.first, bytes) == bytes, "a block has no memory behind it");
    for (const Tenant& other : live_) require(!overlap(other, tenant), "live blocks overlap");
    if (scenario_.kind == MemoryKind::pinned) touch(tenant);
    live_.push_back(tenant);
  }

  /// Takes it out of the list, so that no other thread frees it meanwhile.
  std::optional<Tenant> pick(std::mt19937& random) {
    const std::lock_guard lock(mock::mutex);
    if (live_.empty()) return std::nullopt;
    std::swap(live_[random() % live_.size()], live_.back());
    const Tenant tenant = live_.back();
    live_.pop_back();
    return tenant;
  }

  void use(mock::Client& client, const Tenant& tenant, bool natively) {
    // Any wait for earlier tenants may fail, so it comes before the work is counted.
    const bool foreign = Pool::prepare_use(*tenant.block, *client.progress);
    std::unique_lock lock(mock::mutex);
    const auto entry = waiting_.insert(waiting_.end(), tenant);
    lock.unlock();
    const auto work = [this, entry] {
      touch(*entry);
      waiting_.erase(entry);
    };
    if (!natively) return client.use(*tenant.block, work);
    client.progress->expose();
    if (foreign && scenario_.bug != Bug::undeclared_use)
      Pool::note_use(*tenant.block, *client.progress, Use::kUntilFreed);
    client.queue.submit(work);
  }

  void act(std::mt19937& random, std::vector<std::unique_ptr<mock::Client>>& clients) {
    auto& client = clients[random() % clients.size()];
    const auto choice = random() % 100;
    if (choice < 25) return allocate(*client, random);
    if (choice < 78) {
      const std::optional<Tenant> tenant = pick(random);
      if (!tenant) return;
      if (choice < 48) return Pool::free(tenant->block);
      const auto put_back = [&](const Tenant* kept) {
        const std::lock_guard lock(mock::mutex);
        live_.push_back(*kept);
      };
      const std::unique_ptr<const Tenant, decltype(put_back)> guard(&*tenant, put_back);
      return use(*client, *tenant, choice < 60);
    }
    if (choice < 85) {
      Progress& other = *clients[random() % clients.size()]->progress;
      return client->progress->follow(other, other.record(false));
    }
    if (choice < 96) {
      const std::lock_guard lock(mock::mutex);
      mock::Stream& stream =
          *streams_[streams_.size() - 1 - random() % std::min<std::size_t>(streams_.size(), 6)];
      return stream.run_to(stream.ran + random() % 6);
    }
    if (choice < 97) return client->progress->finish();
    if (choice < 98) return client.reset();
    choice < 99 ? static_cast<void>(pool_.trim()) : pool_.reserve(4 * kMiB);
  }

  const Scenario scenario_;
  std::string broken_;
  std::vector<Tenant> live_;
  std::list<Tenant> waiting_;
  std::vector<std::shared_ptr<mock::Stream>> streams_;
  std::size_t tenants_ = 0;
  mock::Memory memory_;
  Pool pool_;
};

std::string broken_rule(const Scenario& scenario) {
  Simulation simulation(scenario, (scenario.in_place ? 64 : 24) * kMiB);
  simulation.play(scenario.seed, 1000);
  return simulation.finish();
}

RC_GTEST_PROP(PoolProperty, DeviceMemoryKeepsItsRules, (unsigned seed)) {
  RC_ASSERT(broken_rule({seed}).empty());
}

RC_GTEST_PROP(PoolProperty, PinnedMemoryKeepsItsRules, (unsigned seed)) {
  RC_ASSERT(broken_rule({seed, MemoryKind::pinned}).empty());
}

RC_GTEST_PROP(PoolProperty, PassThroughKeepsTheRules, (unsigned seed)) {
  RC_ASSERT(broken_rule({.seed = seed, .pass_through = true}).empty());
}

RC_GTEST_PROP(PoolProperty, AnyDriverCallMayFail, (unsigned seed, bool pinned)) {
  RC_ASSERT(broken_rule({seed, pinned ? MemoryKind::pinned : MemoryKind::device, true}).empty());
}

RC_GTEST_PROP(PoolProperty, GrowthInPlaceKeepsTheRules, (unsigned seed, bool with_faults)) {
  RC_ASSERT(broken_rule({.seed = seed, .with_faults = with_faults, .in_place = true}).empty());
}

TEST(PoolProperty, TheSimulationCatchesPlantedOrderingBugs) {
  for (const Bug bug : {Bug::undeclared_use, Bug::lost_wait}) {
    int caught = 0;
    for (unsigned seed = 0; seed < 20; ++seed)
      caught += broken_rule({.seed = seed, .bug = bug}) == "a use was overtaken" ? 1 : 0;
    EXPECT_GT(caught, 5);
  }
}

TEST(PoolThreads, ShareBlocksAndAPool) {
  for (const Scenario& scenario :
       {Scenario{1}, Scenario{1, MemoryKind::pinned}, Scenario{.seed = 1, .in_place = true}}) {
    Simulation simulation(scenario, 64 * kMiB);
    std::vector<std::future<void>> threads;
    for (unsigned seed = 0; seed < 6; ++seed)
      threads.push_back(std::async(std::launch::async, [&, seed] { simulation.play(seed, 5000); }));
    for (auto& thread : threads) thread.get();
    EXPECT_EQ(simulation.finish(), "");
  }
}

}  // namespace
}  // namespace stoker::memory
