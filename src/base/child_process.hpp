#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stoker {

/// One end of a stream of messages between a process and its child. It owns nothing.
class Channel {
 public:
  explicit Channel(int descriptor) : descriptor_(descriptor) {}
  /// In a process that ChildProcess started.
  static Channel to_parent();

  /// False if the other end has gone.
  [[nodiscard]] bool send(std::string_view message) const;
  /// Empty if the other end has gone.
  [[nodiscard]] std::optional<std::string> receive() const;
  /// Whether a message begins, or the other end goes, within `seconds`.
  [[nodiscard]] bool stirs_within(double seconds) const;

 protected:
  int descriptor_;
};

/// A program that serves this one. It does not outlive its owner.
class ChildProcess : public Channel {
 public:
  /// `command[0]` is a path. Throws Error if it cannot start.
  explicit ChildProcess(std::vector<std::string> command);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// Kills it if it still runs, and gives its status as waitpid does.
  int end();
  /// Kills it, and does not wait for it to go, which takes long if it gets no processor time.
  void abandon();

  /// Lets all other work go first. Only root could raise the priority again.
  void lower_priority() const;
  /// The processor time that it has had so far.
  [[nodiscard]] double processor_seconds() const;

 private:
  pid_t pid_ = 0;
  int status_ = 0;
};

}  // namespace stoker
