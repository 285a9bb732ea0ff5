#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "stoker/expression.hpp"
#include "stoker/queue.hpp"

/// Each moves some elements to the front of `out`, in their order, and writes their number to
/// `count`, which is one int64 on the device. `out` is as long as `x`, and may be `x` itself.
namespace stoker {

/// Which elements to keep: an expression in which `x` is the element, as in `{"x > 0"}` or
/// `{"x > least && wanted", {{"least", 0.5F}, {"wanted", flags}}}`.
struct Predicate {
  // NOLINTNEXTLINE(google-explicit-constructor): written as its text alone
  Predicate(const char* its_text) : text(its_text) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  Predicate(std::string its_text, std::vector<Operand> its_operands = {})
      : text(std::move(its_text)), operands(std::move(its_operands)) {}

  std::string text;
  std::vector<Operand> operands;
};

/// Keeps the elements that meet the predicate. The rest of `out` is left as it was.
///
///     auto [kept, count] = stoker::select(queue, x, "x > 0");
///     auto positive = kept.slice(0, queue.download(count)[0]);
STOKER_API void select(const Queue& queue, const Numbers& x, const Predicate& predicate,
                       const Numbers& out, const Numbers& count);
/// Like `select`, but the other elements follow those that are kept, in their order too.
STOKER_API void partition(const Queue& queue, const Numbers& x, const Predicate& predicate,
                          const Numbers& out, const Numbers& count);
/// The first of each run of equal elements. The two zeros are equal, and so are all NaNs.
STOKER_API void unique(const Queue& queue, const Numbers& x, const Numbers& out,
                       const Numbers& count);
/// The same, and each run's length. `lengths` is as long as `x`, of an integer that holds its size.
STOKER_API void run_lengths(const Queue& queue, const Numbers& x, const Numbers& out,
                            const Numbers& lengths, const Numbers& count);

/// The chosen elements are the first `count[0]` of `values`.
template <Numeric T>
struct Selection {
  Buffer<T> values;
  Buffer<std::int64_t> count;
};

/// The first `count[0]` of `values` and of `lengths` describe one run each.
template <Numeric T>
struct RunLengths {
  Buffer<T> values;
  Buffer<std::int64_t> lengths;
  Buffer<std::int64_t> count;
};

/// These four allocate their outputs.
template <Numeric T>
[[nodiscard]] Selection<T> select(const Queue& queue, const View<T>& x,
                                  const Predicate& predicate) {
  Selection<T> out{queue.allocate<T>(x.size()), queue.allocate<std::int64_t>(1)};
  select(queue, x, predicate, out.values, out.count);
  return out;
}

template <Numeric T>
[[nodiscard]] Selection<T> partition(const Queue& queue, const View<T>& x,
                                     const Predicate& predicate) {
  Selection<T> out{queue.allocate<T>(x.size()), queue.allocate<std::int64_t>(1)};
  partition(queue, x, predicate, out.values, out.count);
  return out;
}

template <Numeric T>
[[nodiscard]] Selection<T> unique(const Queue& queue, const View<T>& x) {
  Selection<T> out{queue.allocate<T>(x.size()), queue.allocate<std::int64_t>(1)};
  unique(queue, x, out.values, out.count);
  return out;
}

template <Numeric T>
[[nodiscard]] RunLengths<T> run_lengths(const Queue& queue, const View<T>& x) {
  RunLengths<T> out{queue.allocate<T>(x.size()), queue.allocate<std::int64_t>(x.size()),
                    queue.allocate<std::int64_t>(1)};
  run_lengths(queue, x, out.values, out.lengths, out.count);
  return out;
}

}  // namespace stoker
