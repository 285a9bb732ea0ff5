#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "device/queue/queue_state.hpp"
#include "transport/transport.hpp"

namespace stoker::cluster {

/// A collective on a stream waits on the device for the other ranks, without end if one is lost.
/// This has a thread that ends such a wait, and sees that the queues report it.
class StreamWatch {
 public:
  /// Watches one collective, from before the library is called, as that can wait too.
  class Submitting {
   public:
    /// `name` is a literal.
    Submitting(StreamWatch& watch, detail::QueueState& queue, const char* name);
    Submitting(const Submitting&) = delete;
    Submitting& operator=(const Submitting&) = delete;
    ~Submitting();

    /// Call once its work is on the queue.
    void mark_end() const;

   private:
    StreamWatch& watch_;
    detail::QueueState& queue_;
  };

  /// `ranks` must outlive it.
  StreamWatch(detail::CommunicatorState& ranks, std::shared_ptr<transport::StreamLibrary> library);
  StreamWatch(const StreamWatch&) = delete;
  StreamWatch& operator=(const StreamWatch&) = delete;
  /// Waits until the queued collectives have ended or failed, and disconnects the library.
  ~StreamWatch();

 private:
  struct Queued {
    const char* name;
    detail::DeviceState* device;
    transport::Seconds timeout;
    backend::EventPointer end{};  ///< null while it is being submitted
  };

  void patrol();
  /// Empty if all is well. It needs the mutex.
  std::string look_for_failure(transport::Seconds elapsed);
  void fail(std::unique_lock<std::mutex>& lock, const std::string& reason);

  detail::CommunicatorState& ranks_;
  const std::shared_ptr<transport::StreamLibrary> library_;
  std::mutex mutex_;
  std::condition_variable closing_;
  bool is_closing_ = false;
  bool has_failed_ = false;
  std::deque<Queued> queued_;
  transport::Seconds stuck_{};  ///< since the first of them became the first
  std::thread thread_{[this] { patrol(); }};
};

}  // namespace stoker::cluster
