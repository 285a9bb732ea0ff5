#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "backend/backend.hpp"
#include "trace/timeline.hpp"

namespace stoker::trace {

/// An event that is done, and the host's time at its end.
struct Anchor {
  backend::EventPointer event;
  std::int64_t host_time = 0;
};

struct Command {
  const char* category;
  std::string name;
  const char* unit;  ///< of `amount`
  std::size_t amount;
  backend::EventPointer event;
  backend::EventPointer before{};  ///< if set, the command is all the work between the two events
  std::int64_t submitted = now();
};

/// One queue's row. Commands wait here until the device has their times. Thread-safe.
class DeviceTrack {
 public:
  /// The track lives on until all its commands are written, at exit at the latest.
  static std::shared_ptr<DeviceTrack> open(std::string_view name, Anchor anchor);

  DeviceTrack(std::string_view name, Anchor anchor);
  void add(Command command);
  /// Returns whether all were written.
  bool write_finished(bool wait);

 private:
  const Row row_;
  std::mutex mutex_;
  Anchor anchor_;
  std::deque<Command> commands_;
};

}  // namespace stoker::trace
