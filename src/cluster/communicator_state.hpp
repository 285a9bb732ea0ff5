#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "cluster/call.hpp"
#include "stoker/trace.hpp"
#include "transport/transport.hpp"

namespace stoker::detail {

class CommunicatorState {
 public:
  explicit CommunicatorState(transport::Transport* its_transport) : transport(its_transport) {}

  /// Waits until every rank has made the same call, and then runs `move_data`. If that throws, the
  /// others are half-way through the call, so they are stopped.
  template <class Work>
  void run(const char* name, const cluster::Call& call, const Work& move_data) {
    const std::lock_guard lock(mutex);
    const Span span(name);
    agree(call);
    try {
      move_data();
    } catch (const CollectiveError& error) {
      failure_ = error.what();
      throw;
    } catch (const std::exception& error) {
      abandon(error.what());
      throw;
    }
  }

  // The caller holds the mutex for these.
  void agree(const cluster::Call& call);
  void abandon(std::string_view reason);

  std::mutex mutex;
  const std::unique_ptr<transport::Transport> transport;

 private:
  std::string failure_;  ///< once set, every call throws it
};

}  // namespace stoker::detail
