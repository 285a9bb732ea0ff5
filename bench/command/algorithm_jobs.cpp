#include "command/algorithm_jobs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "parallel.hpp"
#include "scramble.hpp"

namespace stoker::bench {
namespace {

constexpr std::size_t kPiece = 1 << 20;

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

/// Gives `of(first, end)` for each piece of `count` elements. All the cores share the pieces, as
/// one would check for ten times as long as the benchmark runs.
template <class Function>
auto by_pieces(std::size_t count, const Function& of) {
  std::vector<decltype(of(0, 0))> results((count + kPiece - 1) / kPiece);
  in_parallel(results.size(), std::thread::hardware_concurrency(), [&](std::size_t piece) {
    results[piece] = of(piece * kPiece, std::min(count, (piece + 1) * kPiece));
  });
  return results;
}

/// The sum of `term(at)` over `count` places.
template <class Term>
auto total_of(std::size_t count, const Term& term) {
  const auto sums = by_pieces(count, [&](std::size_t first, std::size_t end) {
    decltype(term(0)) sum = 0;
    for (std::size_t at = first; at < end; ++at) sum += term(at);
    return sum;
  });
  return std::reduce(sums.begin(), sums.end());
}

template <class Test>
bool holds_everywhere(std::size_t count, const Test& test) {
  return total_of(count, [&](std::size_t at) { return test(at) ? 0 : 1; }) == 0;
}

/// The same for every order of the same keys.
std::uint64_t fingerprint(std::span<const std::uint32_t> keys) {
  return total_of(keys.size(), [&](std::size_t at) { return scramble(keys[at]); });
}

bool is_stable_order(std::span<const std::uint32_t> keys, std::span<const std::uint32_t> order) {
  const auto with_key = [&](std::size_t at) { return std::pair(keys[order[at]], order[at]); };
  return holds_everywhere(order.size(), [&](std::size_t at) { return order[at] < keys.size(); }) &&
         holds_everywhere(order.size() - 1,
                          [&](std::size_t at) { return with_key(at) < with_key(at + 1); });
}

bool is_scan(std::span<const float> floats, std::span<const std::uint32_t> result) {
  std::vector<double> before = by_pieces(floats.size(), [&](std::size_t first, std::size_t end) {
    return std::accumulate(floats.data() + first, floats.data() + end, 0.0);
  });
  std::exclusive_scan(before.begin(), before.end(), before.begin(), 0.0);
  const auto wrong = by_pieces(floats.size(), [&](std::size_t first, std::size_t end) {
    double total = before[first / kPiece];
    std::size_t found = 0;
    for (std::size_t at = first; at < end; ++at)
      found += is_near(result[at], total += floats[at]) ? 0 : 1;
    return found;
  });
  return std::ranges::max(wrong) == 0;
}

bool is_selection(std::span<const float> floats, std::span<const std::uint32_t> result) {
  // There is no branch on a value, which would be mispredicted every other time.
  std::size_t made = 0, wrong = 0;
  for (const float value : floats) {
    const std::size_t kept = value < 0.5F ? 1 : 0;
    const bool is_next =
        made < result.size() && result[made] == std::bit_cast<std::uint32_t>(value);
    wrong += kept & (is_next ? 0U : 1U);
    made += kept;
  }
  return wrong == 0 && made == result.size();
}

}  // namespace

std::unique_ptr<BareAlgorithms> stokers_algorithms(const Queue& queue) {
  return std::make_unique<StokersAlgorithms>(queue);
}

bool is_right(Job job, std::span<const float> floats, std::span<const std::uint32_t> keys,
              std::span<const std::uint32_t> result) {
  const std::size_t count = floats.size();
  if (job == Job::histogram) {
    std::vector<std::uint32_t> counts(kBins);
    for (const float value : floats) ++counts[static_cast<std::size_t>(value * kBins)];
    return std::ranges::equal(counts, result);
  }
  if (job == Job::select) return is_selection(floats, result);
  if (job == Job::sum || job == Job::reproducible_sum) {
    const double total = total_of(count, [&](std::size_t at) { return double{floats[at]}; });
    return result.size() == 1 && is_near(result[0], total);
  }
  if (result.size() != count) return false;
  if (job == Job::scan) return is_scan(floats, result);
  if (job == Job::sort_pairs) return is_stable_order(keys, result);
  if (job == Job::sort) {
    return fingerprint(result) == fingerprint(keys) &&
           holds_everywhere(count - 1,
                            [&](std::size_t at) { return result[at] <= result[at + 1]; });
  }
  return holds_everywhere(count, [&](std::size_t at) {
    return result[at] == std::bit_cast<std::uint32_t>(2 * floats[at] + 1);
  });
}

}  // namespace stoker::bench
