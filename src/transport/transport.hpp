#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "stoker/communicator.hpp"

/// The one interface between a communicator and the library that moves its data.
namespace stoker::transport {

using Seconds = std::chrono::duration<double>;

/// The values of an all-reduce that is small enough to travel with the comparison of the calls.
struct Payload {
  /// With its headers, it stays within the 4 KiB that Open MPI sends without a handshake.
  static constexpr std::size_t kMaxBytes = 4000;

  std::span<char> values{};
  detail::ElementType type{};
  Reduction reduction{};
};

/// Calls come one at a time, with arguments that all ranks agree on and fewer than 2 GiB. If a rank
/// fails, or does not come in time, a call throws CollectiveError or ends the job.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Whether every rank gives the same `hash`. If so, their payloads are alike too, and have been
  /// reduced in place; if not, they are untouched. Every collective starts with it, so this is
  /// where ranks wait for each other. It is `patient` if it should wait for ever.
  virtual bool agree(std::uint64_t hash, const Payload& payload, bool patient) = 0;
  virtual void all_reduce(std::span<char> values, detail::ElementType type,
                          Reduction reduction) = 0;
  virtual void broadcast(std::span<char> bytes, std::size_t root) = 0;
  /// `all` has room for parts of these sizes, and this rank's is in its place.
  virtual void all_gather(char* all, std::span<const std::size_t> sizes) = 0;
  /// Stops the other ranks. `message` names the rank at fault.
  virtual void abandon(std::string_view message) = 0;
  /// The same, from a thread that finds another one inside a call. It never waits for that call,
  /// and makes it fail as soon as it can.
  virtual void interrupt(std::string_view message) = 0;
  /// Ends what the transport started for the whole process.
  virtual void finalize() {}

  std::size_t rank = 0;
  std::size_t size = 1;
  std::size_t piece_bytes = 0;  ///< a large call runs fastest in pieces of this size
  Seconds timeout{};
  bool must_finalize = false;
};

/// A library that moves device memory between the ranks in the order of a CUDA stream. A call that
/// takes a stream is made with that stream's context current, one at a time, and does not wait for
/// the device. Failures throw CollectiveError.
class StreamLibrary {
 public:
  virtual ~StreamLibrary() = default;

  /// One rank makes it, and every rank gives it to `connect`.
  virtual std::string new_invitation() = 0;
  /// On the device of the current context. It returns once all ranks have called it.
  virtual void connect(std::string_view invitation, std::size_t rank, std::size_t size) = 0;

  /// `count` is that of the elements in `to`.
  struct Reducing {
    const void* from;
    void* to;
    std::size_t count;
    detail::ElementType type;
    Reduction reduction;
  };
  virtual void all_reduce(void* stream, const Reducing& reducing) = 0;
  virtual void reduce_scatter(void* stream, const Reducing& reducing) = 0;
  virtual void broadcast(void* stream, void* bytes, std::size_t count, std::size_t root) = 0;
  /// `all` has room for parts of these sizes, and this rank's is at `part`.
  virtual void all_gather(void* stream, const void* part, char* all,
                          std::span<const std::size_t> sizes) = 0;

  // Any thread may make these calls once it is connected.
  /// What has gone wrong with the work that is queued. Empty if nothing has.
  virtual std::string failure() = 0;
  /// Makes the queued work end, with no valid result. Later calls throw.
  virtual void abort() = 0;
  /// Parts from the other ranks once the queued work is done. It may wait for them without end.
  virtual void disconnect() = 0;
};

/// The NCCL plug-in's `stoker_nccl`. It throws Error, with the remedy, if NCCL is not installed.
using NcclEntry = StreamLibrary*();
/// The MPI plug-in's `stoker_mpi`. Without a handle it takes the world, and starts MPI if need be.
using MpiEntry = Transport*(std::optional<int> handle, std::size_t expected_rank, Seconds timeout);
/// The Gloo plug-in's `stoker_gloo`.
using GlooEntry = Transport*(Meeting meeting, Seconds timeout);

}  // namespace stoker::transport
