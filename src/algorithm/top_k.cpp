#include <array>

#include "algorithm/conversion.hpp"
#include "algorithm/keys.hpp"
#include "algorithm/radix_sort.hpp"
#include "algorithm/select.hpp"
#include "algorithm/transform.hpp"
#include "embedded/algorithm.hpp"
#include "stoker/gather.hpp"
#include "stoker/histogram.hpp"
#include "stoker/sort.hpp"

namespace stoker {
namespace algorithm {
namespace {

/// An expression of a key's bits `x`, whose value is least for the key that is wanted first.
std::string rank_of(NumberType key, Order order) {
  return fmt::format("((ulong)({}){}{})", kernel_type(unsigned_type(size_of(key))),
                     order == Order::descending ? "~" : "", ordered_bits(key));
}

/// That value for the k-th key. It is found a byte at a time from the top, by counting the keys
/// that share the bytes found so far.
Buffer<std::uint64_t> find_last_wanted(const Call& call, const Numbers& keys,
                                       const std::string& rank, std::size_t k) {
  const Queue& queue = call.queue();
  auto found = queue.allocate<std::uint64_t>(1);
  queue.fill(found, 0);
  const auto wanted = queue.upload(std::array{static_cast<std::int64_t>(k)});
  const auto counts = queue.allocate<std::int64_t>(kDigits);
  const Kernel choose_digit =
      KernelSource(call, Shape(call), {embedded::top_k_cl}).kernel("choose_digit");
  const std::string next_digit =
      fmt::format("{0} >> shift >> 8 == found[0] ? (int)({0} >> shift & 255) : -1", rank);
  for (int shift = 8 * static_cast<int>(size_of(keys.type()) - 1); shift >= 0; shift -= 8) {
    histogram(queue, {next_digit, {{"x", bits_of(keys)}, {"found", found}, {"shift", shift}}}, 0,
              kDigits, counts);
    queue.launch(choose_digit, {1}, Group{1}, counts, found, wanted);
  }
  return found;
}

}  // namespace
}  // namespace algorithm

void top_k(const Queue& queue, const Numbers& keys, const Numbers& out, const Numbers& positions,
           Order order) {
  const algorithm::Call call("top_k", queue);
  const algorithm::Named all{"keys", keys};
  const algorithm::Named best{"out", out};
  const algorithm::Named places{"positions", positions};
  const std::size_t k = out.size();
  for (const auto& buffer : {all, best, places}) call.require_present(buffer);
  require_within_limit(call, keys.size());
  if (k > keys.size())
    call.refuse(fmt::format("`k`, the size of `out`, is {}, but `keys` has {}", k, keys.size()));
  call.require_type(best, keys.type());
  call.require_same_size(places, best);
  require_holds(call, places, k == 0 ? 0 : keys.size() - 1);
  call.require_apart(best, all);
  call.require_apart(places, all);
  call.require_apart(places, best);
  if (k == 0) return;

  // All the keys that beat the last wanted one are taken, and then the first of those that tie it.
  const std::string rank = algorithm::rank_of(keys.type(), order);
  const auto last = algorithm::find_last_wanted(call, keys, rank, k);
  const algorithm::Temporary ties(queue, positions.type(), k);
  const auto counts = queue.allocate<std::int64_t>(2);
  const auto select = [&](int wants_ties, const Numbers& to) {
    const std::string text = fmt::format("wants_ties ? {0} == last[0] : {0} < last[0]", rank);
    select_positions(call, algorithm::bits_of(keys),
                     {text, {{"last", last}, {"wants_ties", wants_ties}}}, to,
                     counts.slice(wants_ties, 1));
  };
  select(0, positions);
  select(1, ties.numbers());
  algorithm::write_values(call,
                          {"i < counts[0] ? position : ties[i - counts[0]]",
                           {{"position", positions}, {"ties", ties.numbers()}, {"counts", counts}}},
                          positions);
  gather(queue, keys, positions, out);
  run(call, {out, positions, order});
}

}  // namespace stoker
