#include "command/algorithm_jobs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "scramble.hpp"

namespace stoker::bench {
namespace {

class StokersAlgorithms : public BareAlgorithms {
 public:
  explicit StokersAlgorithms(Queue queue) : queue_(std::move(queue)) {}

  [[nodiscard]] std::string name() const override { return "Stoker"; }
  [[nodiscard]] bool can(Job /*job*/) const override { return true; }

  void load(std::span<const float> floats, std::span<const std::uint32_t> keys) override {
    floats_ = queue_.upload(floats);
    unsorted_keys_ = queue_.upload(keys);
    out_ = queue_.allocate<float>(floats.size());
    keys_ = queue_.allocate<std::uint32_t>(keys.size());
    values_ = queue_.allocate<std::uint32_t>(keys.size());
  }

  void prepare(Job job) override {
    if (job == Job::sort || job == Job::sort_pairs) {
      queue_.copy(unsorted_keys_, keys_);
      sequence(queue_, values_);
    }
    queue_.finish();
    pool_.reset_peaks();
  }

  void run(Job job) override {
    if (job == Job::transform) transform(queue_, {"2 * x + 1", {{"x", floats_}}}, out_);
    if (job == Job::sum || job == Job::reproducible_sum) sum(queue_, floats_, out_.slice(0, 1));
    if (job == Job::scan) inclusive_scan(queue_, floats_, out_);
    if (job == Job::select) select(queue_, floats_, "x < 0.5", out_, kept_);
    if (job == Job::histogram) histogram(queue_, floats_, 0, 1, counts_);
    if (job == Job::sort) sort(queue_, keys_);
    if (job == Job::sort_pairs) sort_pairs(queue_, keys_, values_);
    queue_.finish();
  }

  std::vector<std::uint32_t> result(Job job) override {
    if (job == Job::histogram) return queue_.download(counts_);
    if (job == Job::sort || job == Job::sort_pairs)
      return queue_.download(job == Job::sort ? keys_ : values_);
    std::size_t count = job == Job::sum || job == Job::reproducible_sum ? 1 : out_.size();
    if (job == Job::select) count = queue_.download(kept_)[0];
    return queue_.download(untyped::view_as<std::uint32_t>(Numbers(out_.slice(0, count)).bytes()));
  }

  std::size_t temporary_bytes() override {
    const PoolStatistics statistics = pool_.statistics();
    return statistics.peak_live_bytes - statistics.live_bytes;
  }

 private:
  Queue queue_;
  Pool pool_ = queue_.device().pool();
  Buffer<float> floats_, out_;
  Buffer<std::uint32_t> unsorted_keys_, keys_, values_;
  Buffer<std::uint32_t> counts_ = queue_.allocate<std::uint32_t>(kBins);
  Buffer<std::int64_t> kept_ = queue_.allocate<std::int64_t>(1);
};

/// A peer may add in any order, so its sums can be this far off.
bool is_near(std::uint32_t bits, double exact) {
  constexpr double kTolerance = 1e-3;
  return std::abs(std::bit_cast<float>(bits) - exact) <= kTolerance * exact;
}

/// The same for every order of the same keys.
std::uint64_t fingerprint(std::span<const std::uint32_t> keys) {
  std::uint64_t total = 0;
  for (const std::uint32_t key : keys) total += scramble(key);
  return total;
}

}  // namespace

std::unique_ptr<BareAlgorithms> stokers_algorithms(const Queue& queue) {
  return std::make_unique<StokersAlgorithms>(queue);
}

bool is_right(Job job, std::span<const float> floats, std::span<const std::uint32_t> keys,
              std::span<const std::uint32_t> result) {
  if (job == Job::sort)
    return std::ranges::is_sorted(result) && fingerprint(result) == fingerprint(keys);
  if (job == Job::sort_pairs) {
    const auto is_outside = [&](std::uint32_t position) { return position >= keys.size(); };
    const auto with_key = [&](std::uint32_t position) {
      return std::pair(keys[position], position);
    };
    return result.size() == keys.size() && std::ranges::none_of(result, is_outside) &&
           std::ranges::adjacent_find(result, std::greater_equal(), with_key) == result.end();
  }
  if (job == Job::histogram) {
    std::vector<std::uint32_t> counts(kBins);
    for (const float value : floats) ++counts[static_cast<std::size_t>(value * kBins)];
    return std::ranges::equal(counts, result);
  }
  std::size_t made = 0;
  double total = 0;
  for (const float value : floats) {
    total += value;
    if (job == Job::sum || job == Job::reproducible_sum || (job == Job::select && value >= 0.5F))
      continue;
    if (made == result.size()) return false;
    const std::uint32_t bits = result[made++];
    const float exact = job == Job::select ? value : 2 * value + 1;
    if (job == Job::scan ? !is_near(bits, total) : bits != std::bit_cast<std::uint32_t>(exact))
      return false;
  }
  if (job == Job::sum || job == Job::reproducible_sum)
    return result.size() == 1 && is_near(result[0], total);
  return made == result.size();
}

}  // namespace stoker::bench
