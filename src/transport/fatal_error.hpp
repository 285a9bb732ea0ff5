#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <string_view>
#include <thread>

/// How a rank ends a job that cannot go on. Nothing here can keep the process alive: not a full
/// pipe, not a thread that holds a stream's lock, and not an MPI that waits for the lost rank.
namespace stoker::transport {

constexpr std::chrono::seconds kTimeToReport(3);

inline void end_process_within(std::chrono::seconds time) {
  std::thread([time] {
    std::this_thread::sleep_for(time);
    ::_exit(1);
  }).detach();
}

/// Writes to standard error without taking its lock.
inline void report(std::string_view message) {
  const std::string line = fmt::format("stoker: {}\n", message);
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
}

/// Reports, and saves what the program has printed. The caller then ends the process; if it does
/// not get that far in a few seconds, the process ends anyway.
inline void report_fatal_error(std::string_view message) {
  end_process_within(kTimeToReport);
  report(message);
  std::fflush(stdout);
  std::fflush(nullptr);
}

}  // namespace stoker::transport
