#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "base/fallback.hpp"
#include "cluster/call.hpp"
#include "cluster/nccl_transport.hpp"
#include "cluster/staged_transport.hpp"
#include "stoker/trace.hpp"
#include "transport/transport.hpp"

namespace stoker::detail {

class CommunicatorState : public std::enable_shared_from_this<CommunicatorState> {
 public:
  explicit CommunicatorState(transport::Transport* its_transport)
      : transport(its_transport), timeout(its_transport->timeout), staged(*transport) {}

  /// Waits until every rank has made the same call, and then calls `move_data` with the transport
  /// that they all take. `queue` is null for the host's memory.
  template <class Work>
  void run(const char* name, const cluster::Call& call, const Queue* queue, const Work& move_data) {
    run_locked(name, [&] {
      cluster::DeviceTransport* nccl = agree_on_nccl(call, queue);
      if (nccl == nullptr) agree(call);
      move_data(nccl != nullptr ? *nccl : staged);
    });
  }

  /// Runs `collective`, which calls `agree`, while no other thread uses the transport. If it fails
  /// here alone, the others are half-way through the call, so they are stopped.
  template <class Work>
  void run_locked(const char* name, const Work& collective) {
    const CallLock lock(*this);
    const Span span(name);
    try {
      collective();
    } catch (const Disagreement&) {
      throw;
    } catch (const CollectiveError& error) {
      set_failure(error.what());
      throw;
    } catch (const std::exception& error) {
      set_failure(own_failure(error.what()));
      abort_others();
      throw;
    }
    raise_noted_fallback();
  }

  // These three are only for use under the call lock.
  /// Throws unless every rank has made the same call.
  void agree(const cluster::Call& call, const transport::Payload& payload = {});
  /// That, if NCCL could carry the call here, and then NCCL if it can on every rank. If it returns
  /// null, call `agree`.
  cluster::DeviceTransport* agree_on_nccl(cluster::Call call, const Queue* queue);
  template <class T>
  std::vector<T> gather_from_each(const T& own) {
    std::vector<T> all(transport->size, own);
    transport->all_gather(reinterpret_cast<char*>(all.data()),
                          std::vector<std::size_t>(all.size(), sizeof own));
    return all;
  }

  /// Empty until there has been a failure.
  [[nodiscard]] std::string failure() const { return has_failed_ ? failure_ : std::string(); }

  /// Never waits for another thread's call, which may itself be waiting for a rank that is lost.
  void abandon(std::string_view reason);

  /// The last collective of a rank that succeeds. It does nothing while another call is under way.
  void finalize();

  const std::unique_ptr<transport::Transport> transport;
  std::atomic<transport::Seconds> timeout;  ///< for the next call
  cluster::StagedTransport staged;

 private:
  /// Every rank gets it, and no data has moved, so they may all go on.
  struct Disagreement : InvalidArgument {
    using InvalidArgument::InvalidArgument;
  };

  class CallLock {
   public:
    explicit CallLock(CommunicatorState& state);
    CallLock(const CallLock&) = delete;
    CallLock& operator=(const CallLock&) = delete;
    /// Finishes an `abandon` that came while it was held.
    ~CallLock();

   private:
    CommunicatorState& state_;
  };

  /// False if the ranks differ only in whether they would have NCCL carry the call.
  bool compare(const cluster::Call& call, const transport::Payload& payload);
  [[nodiscard]] std::string own_failure(std::string_view reason) const;
  /// Returns false, and changes nothing, if there has been a failure already.
  bool set_failure(std::string message);
  /// Only under the call lock, and after a failure.
  void abort_others();

  std::mutex call_mutex_;
  std::atomic<bool> must_abort_others_{false};

  std::mutex failure_mutex_;
  std::string failure_;  ///< never changes once `has_failed_` is set; every call then throws it
  std::atomic<bool> has_failed_{false};

  bool has_tried_nccl_ = false;
  /// It comes last, as its thread uses the rest.
  std::unique_ptr<cluster::NcclTransport> nccl_;
};

}  // namespace stoker::detail
