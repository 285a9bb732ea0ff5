#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "stoker/batcher.hpp"
#include "stoker/communicator.hpp"
#include "stoker/error.hpp"
#include "stoker/tuning.hpp"

/// For bindings to other languages, which learn an element's type only at run time. Memory is a
/// View<char> here, and each call does what its typed namesake does.
namespace stoker::untyped {

/// The same memory as elements of T. The result does not keep the memory of a temporary buffer.
template <class T>
View<T> view_as(const View<char>& bytes) {
  if (bytes.size() % sizeof(T) != 0)
    throw InvalidArgument("these bytes are not a whole number of elements of that type");
  return View<T>(detail::Access::memory(bytes));
}

/// Queue::fill, with the bytes of one element.
inline void fill(const Queue& queue, const View<char>& to, std::span<const char> value) {
  if (value.empty() || to.size() % value.size() != 0)
    throw InvalidArgument("a view to fill must hold a whole number of the value");
  detail::Access::fill(queue, value, detail::Access::memory(to));
}

/// A buffer of a search whose elements have these fields, of OpenCL C's scalar types. The bytes
/// that no field covers are padding, and are not compared.
STOKER_API Checked checked(const View<char>& bytes, std::size_t element_bytes,
                           std::span<const Field> fields);

/// The operand of a collective. `kind` is `i`, `u` or `f` for signed, unsigned and floating-point
/// numbers, as in NumPy. Any other letter means elements that are moved but cannot be reduced.
class Elements {
 public:
  Elements(std::span<char> on_host, char kind, std::size_t element_bytes)
      : Elements(detail::on_host(on_host), kind, element_bytes) {}
  /// `queue` must outlive this.
  Elements(const Queue& queue, const View<char>& on_device, char kind, std::size_t element_bytes)
      : Elements(detail::on_device(queue, on_device), kind, element_bytes) {}

 private:
  friend detail::Access;
  Elements(const detail::Elements& bytes, char kind, std::size_t element_bytes) : state_(bytes) {
    if (element_bytes == 0 || bytes.memory.bytes % element_bytes != 0)
      throw InvalidArgument("a collective takes a whole number of elements");
    const bool is_number = kind == 'i' || kind == 'u' || kind == 'f';
    state_.type = {is_number ? kind : 'V', element_bytes};
  }

  detail::Elements state_;
};

/// Communicator::all_reduce, in place.
inline void all_reduce(const Communicator& ranks, const Elements& values, Reduction reduction) {
  detail::all_reduce(detail::Access::state(ranks).get(), detail::Access::state(values), reduction);
}

/// Communicator::broadcast.
inline void broadcast(const Communicator& ranks, const Elements& values, std::size_t root) {
  detail::broadcast(detail::Access::state(ranks).get(), detail::Access::state(values), root);
}

/// `make_room` returns a place for so many elements, on the same side as `part`. The result is the
/// number of elements from each rank.
inline std::vector<std::size_t> all_gather(const Communicator& ranks, const Elements& part,
                                           const std::function<Elements(std::size_t)>& make_room) {
  const detail::Elements& own = detail::Access::state(part);
  return detail::all_gather(detail::Access::state(ranks).get(), own, [&](std::size_t count) {
    const detail::Elements room = detail::Access::state(make_room(count));
    if (room.memory.bytes != count * own.type.bytes ||
        (room.queue == nullptr) != (own.queue == nullptr)) {
      throw InvalidArgument("the room for all_gather has the wrong size or kind of memory");
    }
    return room;
  });
}

inline void all_gather(const Communicator& ranks, const Elements& part, const Elements& all) {
  detail::all_gather_into(detail::Access::state(ranks).get(), detail::Access::state(part),
                          detail::Access::state(all));
}

/// Communicator::reduce_scatter.
inline void reduce_scatter(const Communicator& ranks, const Elements& values, const Elements& part,
                           Reduction reduction) {
  detail::reduce_scatter(detail::Access::state(ranks).get(), detail::Access::state(values),
                         detail::Access::state(part), reduction);
}

/// `fortran_handle` is what MPI_Comm_c2f returns, which is a number in every MPI.
inline Communicator wrap_mpi(int fortran_handle) { return detail::wrap_mpi(fortran_handle); }

/// A request that a batcher has taken.
class Request {
 public:
  /// Calls `wait`, which blocks until this request is answered. Throws InvalidArgument instead if
  /// the answer needs a batcher's callback on this thread to return first.
  void wait_with(const std::function<void()>& wait) const { detail::await_answer(receipt_, wait); }

 private:
  friend class Batcher;
  explicit Request(const detail::Receipt& receipt) : receipt_(receipt) {}

  detail::Receipt receipt_;
};

/// A batcher whose options give sizes in bytes. It answers through a callback, so that a binding
/// can complete a future of its own language.
class Batcher {
 public:
  using Work = std::function<void(const Queue& queue, const View<char>& inputs,
                                  const View<char>& outputs, std::size_t count)>;
  /// Called once, on any thread, with the answer's bytes or else with an error. It must not throw.
  using Reply = std::function<void(const void* answer, const std::exception_ptr& error)>;

  Batcher(const Device& device, const BatcherOptions& options, Work work)
      : batcher_(device, options,
                 [work = std::move(work)](const Queue& queue, const detail::Memory& inputs,
                                          const detail::Memory& outputs, std::size_t count) {
                   work(queue, View<char>(inputs), View<char>(outputs), count);
                 }) {}

  /// Copies the request. Empty if there is no room for it and it may not wait.
  [[nodiscard]] std::optional<Request> submit(std::span<const char> request, Reply reply,
                                              bool may_wait) const {
    const auto receipt = batcher_.submit(std::as_bytes(request), std::move(reply), may_wait);
    if (receipt.admission == detail::Admission::refused) return std::nullopt;
    return Request(receipt);
  }
  /// Refuses new requests, and waits until all others are answered.
  void close() const { batcher_.close(); }
  /// The requests and batches so far.
  [[nodiscard]] BatcherStatistics statistics() const { return batcher_.statistics(); }

 private:
  detail::UntypedBatcher batcher_;
};

}  // namespace stoker::untyped
