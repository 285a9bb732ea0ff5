#include "base/child_process.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <system_error>
#include <thread>
#include <utility>

#include "stoker/error.hpp"

namespace stoker {
namespace {

/// Not standard output, to which drivers and kernels print.
constexpr int kChildsDescriptor = 3;

/// Repeats `call` until it has moved `count` bytes.
template <class Call>
bool move_all(std::size_t count, const Call& call) {
  for (std::size_t done = 0; done < count;) {
    const ssize_t moved = call(done, count - done);
    if (moved == 0 || (moved < 0 && errno != EINTR)) return false;
    done += static_cast<std::size_t>(std::max<ssize_t>(moved, 0));
  }
  return true;
}

}  // namespace

Channel Channel::to_parent() { return Channel(kChildsDescriptor); }

bool Channel::send(std::string_view message) const {
  const auto put = [&](const void* data, std::size_t count) {
    return move_all(count, [&](std::size_t done, std::size_t left) {
      return ::send(descriptor_, static_cast<const char*>(data) + done, left, MSG_NOSIGNAL);
    });
  };
  const std::uint64_t length = message.size();
  return put(&length, sizeof length) && put(message.data(), length);
}

std::optional<std::string> Channel::receive() const {
  const auto get = [&](void* data, std::size_t count) {
    return move_all(count, [&](std::size_t done, std::size_t left) {
      return ::recv(descriptor_, static_cast<char*>(data) + done, left, 0);
    });
  };
  std::uint64_t length = 0;
  if (!get(&length, sizeof length)) return std::nullopt;
  std::string message(length, '\0');
  if (!get(message.data(), length)) return std::nullopt;
  return message;
}

bool Channel::stirs_within(double seconds) const {
  pollfd watched{descriptor_, POLLIN, 0};
  const auto milliseconds = static_cast<int>(std::min<double>(seconds * 1e3, INT_MAX));
  int ready = 0;
  while ((ready = ::poll(&watched, 1, milliseconds)) < 0 && errno == EINTR) {
  }
  return ready != 0;
}

ChildProcess::ChildProcess(std::vector<std::string> command) : Channel(-1) {
  std::array<int, 2> ends{-1, -1};
  int error = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
  if (error == 0) {
    std::vector<char*> words(command.size() + 1);
    std::transform(command.begin(), command.end(), words.begin(),
                   [](std::string& word) { return word.data(); });
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], kChildsDescriptor);
    error = ::posix_spawn(&pid_, words[0], &actions, nullptr, words.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    ::close(ends[1]);
  }
  descriptor_ = ends[0];
  if (error == 0) return;
  ::close(descriptor_);
  throw Error(
      fmt::format("cannot start {}: {}", command[0], std::generic_category().message(error)));
}

ChildProcess::~ChildProcess() {
  end();
  ::close(descriptor_);
}

int ChildProcess::end() {
  // An application that reaps every child may have freed the number for another process.
  if (const pid_t pid = std::exchange(pid_, 0);
      pid != 0 && ::waitpid(pid, &status_, WNOHANG) == 0) {
    ::kill(pid, SIGKILL);
    while (::waitpid(pid, &status_, 0) < 0 && errno == EINTR) {
    }
  }
  return status_;
}

void ChildProcess::abandon() {
  const pid_t pid = std::exchange(pid_, 0);
  if (pid == 0 || ::waitpid(pid, &status_, WNOHANG) != 0) return;
  ::kill(pid, SIGKILL);
  const auto reap = [pid] {
    while (::waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
    }
  };
  try {
    std::thread(reap).detach();
  } catch (const std::system_error&) {
    reap();
  }
}

void ChildProcess::lower_priority() const {
  constexpr int kNiceness = 15;
  if (pid_ != 0) ::setpriority(PRIO_PROCESS, static_cast<id_t>(pid_), kNiceness);
}

double ChildProcess::processor_seconds() const {
  clockid_t clock{};
  timespec used{};
  if (::clock_getcpuclockid(pid_, &clock) != 0 || ::clock_gettime(clock, &used) != 0) return 0;
  return static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
}

}  // namespace stoker
