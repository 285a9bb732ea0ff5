#include "train/sample_bounds.hpp"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "counts.hpp"
#include "kernels/sampling.hpp"
#include "train/labels.hpp"

namespace stoker::boost {
namespace {

/// Calls `store(entry, place(entry))` for each entry, in order. Virtual machines often forbid a
/// load to pass a store whose address is not yet known, which makes the plain loop three times as
/// slow. So the loads of several entries come before their stores.
template <class Place, class Store>
void scatter(const Sketch& sketch, const Place& place, const Store& store) {
  constexpr std::size_t kTogether = 8;
  const std::uint64_t* from = sketch.data();
  const std::uint64_t* const end = from + sketch.size();
  for (; end - from >= std::ptrdiff_t{kTogether}; from += kTogether) {
    std::array<std::uint64_t, kTogether> entries, places;
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kTogether; ++at) entries[at] = from[at];
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kTogether; ++at) places[at] = place(entries[at]);
#pragma GCC unroll 8
    for (std::size_t at = 0; at < kTogether; ++at) store(entries[at], places[at]);
  }
  for (; from != end; ++from) store(*from, place(*from));
}

/// `spare` is scratch. A thread keeps it for its next feature, as fresh memory costs more than the
/// sort.
void sort_by_key(Sketch& sketch, Sketch& spare) {
  constexpr std::size_t kDigits = 2048;
  if (sketch.size() < kDigits) return std::sort(sketch.begin(), sketch.end());
  spare.reserve(sketch.capacity());
  spare.resize(sketch.size());
  std::array<std::array<std::uint32_t, kDigits>, 3> starts{};
  scatter(sketch, std::identity(), [&](std::uint64_t entry, std::uint64_t /*place*/) {
    ++starts[0][(entry >> 32) % kDigits];
    ++starts[1][(entry >> 43) % kDigits];
    ++starts[2][entry >> 54];
  });
  int shift = 32;
  for (auto& next : starts) {
    std::exclusive_scan(next.begin(), next.end(), next.begin(), 0U);
    scatter(
        sketch, [&next, shift](std::uint64_t entry) { return next[(entry >> shift) % kDigits]++; },
        [to = spare.data()](std::uint64_t entry, std::size_t place) { to[place] = entry; });
    sketch.swap(spare);
    shift += 11;
  }
}

/// The distinct values of a sample, in order, with the two ends of its feature among them.
class Values {
 public:
  /// It lives in the memory of `sketch` and `spare`, and overwrites both.
  Values(Sketch& sketch, Sketch& spare, float least, float most) : keys_(sketch), before_(spare) {
    sketch.push_back(std::uint64_t{key_of(least)} << 32);
    sketch.push_back(std::uint64_t{key_of(most)} << 32);
    sort_by_key(sketch, spare);
    before_.resize(sketch.size() + 1);
    before_[0] = 0;
    std::size_t last = 0;
    std::uint64_t total = 0, last_key = sketch[0] >> 32;
    const auto place_of = [&](std::uint64_t entry) {
      return last += std::exchange(last_key, entry >> 32) != entry >> 32 ? 1 : 0;
    };
    scatter(sketch, place_of,
            [&total, keys = keys_.data(), sums = &before_[1]](std::uint64_t entry, std::size_t at) {
              keys[at] = entry >> 32;
              sums[at] = total += entry & 0xFFFFFFFFU;
            });
    keys_.resize(last + 1);
  }

  [[nodiscard]] std::vector<float> lower_bounds(std::size_t bins) const {
    std::vector<std::uint32_t> firsts(std::min(bins, keys_.size()));
    std::vector<float> bounds(
        layout::cut_into_bins(before_.data(), narrow(keys_.size()), narrow(bins), firsts.data()));
    for (std::size_t bin = 0; bin < bounds.size(); ++bin)
      bounds[bin] = from_key(narrow(keys_[firsts[bin]]));
    return bounds;
  }

 private:
  Sketch &keys_, &before_;
};

}  // namespace

std::vector<float> lower_bounds(Sketch sketch, Sketch& spare, float least, float most,
                                std::size_t bins) {
  return Values(sketch, spare, least, most).lower_bounds(bins);
}

}  // namespace stoker::boost
