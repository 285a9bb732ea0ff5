#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "cluster/call.hpp"
#include "stoker/trace.hpp"
#include "transport/transport.hpp"

namespace stoker::detail {

class CommunicatorState {
 public:
  explicit CommunicatorState(transport::Transport* its_transport)
      : transport(its_transport), timeout(its_transport->timeout) {}

  /// Waits until every rank has made the same call, and then runs `move_data`.
  template <class Work>
  void run(const char* name, const cluster::Call& call, const Work& move_data) {
    run_locked(name, [&] {
      agree(call);
      move_data();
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
  }

  /// Throws unless every rank has made the same call. Only under the call lock.
  void agree(const cluster::Call& call, const transport::Payload& payload = {});

  /// Never waits for another thread's call, which may itself be waiting for a rank that is lost.
  void abandon(std::string_view reason);

  /// The last collective of a rank that succeeds. It does nothing while another call is under way.
  void finalize();

  const std::unique_ptr<transport::Transport> transport;
  std::atomic<transport::Seconds> timeout;  ///< for the next call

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
};

}  // namespace stoker::detail
