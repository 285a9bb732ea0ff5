#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "stoker/detail/collectives.hpp"

namespace stoker {

/// The result of `all_gather`.
template <class Values>
struct Gathered {
  Values values;                    ///< every rank's part, in the order of the ranks
  std::vector<std::size_t> counts;  ///< the elements in each part
};

/// How ranks find each other without MPI: through any table of keys that they all can reach, and
/// that no other meeting uses.
struct Meeting {
  std::size_t rank = 0;
  std::size_t size = 1;
  std::string address = "127.0.0.1";  ///< of this host; nothing listens on any other
  std::function<void(const std::string& key, const std::string& bytes)> put{};
  /// Empty if the key is not there yet. It must not wait for it.
  std::function<std::optional<std::string>(const std::string& key)> get{};
  std::optional<std::chrono::duration<double>> timeout{};  ///< in place of STOKER_TIMEOUT
};

/// The ranks of a job, which all make the same calls in the same order. If they do not, each gets
/// InvalidArgument and no data moves. A cheap handle; calls from several threads take turns.
///
/// A call on a device's memory follows the work before it in `queue`, and later work there sees its
/// result. It waits until the other ranks have made the call. Through NCCL it does not wait for the
/// device. Ranks may mix host and device memory in one call.
class STOKER_API Communicator {
 public:
  /// A job of one, in which every call does nothing.
  Communicator() = default;
  /// The job of `this_rank()`, through MPI; throws if MPI has another. Every rank must call it.
  static Communicator world();
  /// Connects the ranks through Gloo.
  static Communicator meet(Meeting meeting);

  /// This process's number in the job, counted from 0.
  [[nodiscard]] std::size_t rank() const;
  /// The number of processes in the job.
  [[nodiscard]] std::size_t size() const;

  /// Replaces each value with the sum, the least or the greatest of all the ranks' values at its
  /// place. They are a contiguous range of 32-bit or 64-bit numbers.
  template <class Host>
  void all_reduce(Host&& values, Reduction reduction = Reduction::sum) const {
    reduce(writable(detail::span_of(values)), reduction);
  }
  template <class T>
  void all_reduce(const Queue& queue, const View<T>& values,
                  Reduction reduction = Reduction::sum) const {
    reduce(detail::on_device(queue, values), reduction);
  }

  /// Replaces every rank's values with those of the rank `root`.
  template <class Host>
  void broadcast(Host&& values, std::size_t root = 0) const {
    detail::broadcast(state_.get(), writable(detail::span_of(values)), root);
  }
  template <class T>
  void broadcast(const Queue& queue, const View<T>& values, std::size_t root = 0) const {
    detail::broadcast(state_.get(), detail::on_device(queue, values), root);
  }

  /// Gives every rank all the ranks' parts, which may differ in size.
  template <class Host>
  [[nodiscard]] auto all_gather(const Host& part) const {
    const auto own = detail::span_of(part);
    Gathered<std::vector<typename decltype(own)::value_type>> all;
    all.counts = detail::all_gather(state_.get(), detail::on_host(own), [&](std::size_t count) {
      all.values.resize(count);
      return detail::on_host(std::span(all.values));
    });
    return all;
  }
  template <class T>
  [[nodiscard]] Gathered<Buffer<T>> all_gather(const Queue& queue, const View<T>& part,
                                               Site site = Site::here()) const {
    Gathered<Buffer<T>> all;
    all.counts =
        detail::all_gather(state_.get(), detail::on_device(queue, part), [&](std::size_t count) {
          all.values = queue.allocate<T>(count, {}, site);
          return detail::on_device(queue, all.values);
        });
    return all;
  }

  /// Parts of one size, into `all`, which has room for every rank's. `part` may be this rank's own
  /// slice of it.
  template <class T>
  void all_gather(const Queue& queue, const View<T>& part, const View<T>& all) const {
    detail::all_gather_into(state_.get(), detail::on_device(queue, part),
                            detail::on_device(queue, all));
  }

  /// Reduces as all_reduce does, but each rank gets only its own of `size()` equal parts. `part`
  /// may be that slice of `values`, which are otherwise left as they are.
  template <class Host, class Part>
  void reduce_scatter(const Host& values, Part&& part, Reduction reduction = Reduction::sum) const {
    detail::reduce_scatter(state_.get(), detail::on_host(detail::span_of(values)),
                           writable(detail::span_of(part)), reduction);
  }
  template <class T>
  void reduce_scatter(const Queue& queue, const View<T>& values, const View<T>& part,
                      Reduction reduction = Reduction::sum) const {
    detail::reduce_scatter(state_.get(), detail::on_device(queue, values),
                           detail::on_device(queue, part), reduction);
  }

  /// Waits until every rank has made this call.
  void barrier() const;

  /// What carries the buffers of this queue: `nccl`, `staged` if they go through the host, or
  /// `none` in a job of one. Every rank must call it, as they find that out together.
  [[nodiscard]] std::string device_transport(const Queue& queue) const;

  /// How long this rank waits for the others in one call, in place of STOKER_TIMEOUT.
  void set_timeout(std::chrono::duration<double> timeout) const;
  /// Tells the other ranks at once that this one cannot go on. An MPI job ends with a failure; on
  /// Gloo every later call of any rank throws CollectiveError with the reason.
  void abandon(std::string_view reason) const;

 private:
  friend detail::Access;
  explicit Communicator(std::shared_ptr<detail::CommunicatorState> state)
      : state_(std::move(state)) {}

  template <class T>
  static detail::Elements writable(std::span<T> values) {
    static_assert(!std::is_const_v<T>, "this collective writes its values");
    return detail::on_host(values);
  }
  void reduce(const detail::Elements& values, Reduction reduction) const {
    detail::all_reduce(state_.get(), values, reduction);
  }

  std::shared_ptr<detail::CommunicatorState> state_;
};

namespace detail {
/// `handle` is a communicator as Fortran knows it, which is a number in every MPI.
STOKER_API Communicator wrap_mpi(int handle);
}  // namespace detail

}  // namespace stoker
