#include "profile/program.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace stoker::cli {
namespace {

int checked(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

/// The child dies if this process is killed, as the program would have.
pid_t fork_dependent() {
  const pid_t parent = ::getpid();
  const pid_t child = checked(::fork(), "fork");
  if (child == 0 && (::prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || ::getppid() != parent)) ::_exit(1);
  return child;
}

/// A signal to the process group, such as Ctrl-C's, reaches the program by itself, and one to this
/// process alone must be passed on. Nothing in a signal tells which it was. So this idle member of
/// the group, which inherits the blocked signals, is asked whether it got the signal too.
class GroupWitness {
 public:
  GroupWitness() {
    std::array<int, 2> ends{};
    checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    pid_ = fork_dependent();
    if (pid_ == 0) answer(ends[1]);
    ::close(ends[1]);
    socket_ = ends[0];
  }
  GroupWitness(const GroupWitness&) = delete;
  GroupWitness& operator=(const GroupWitness&) = delete;
  ~GroupWitness() {
    ::kill(pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
    ::close(socket_);
  }

  [[nodiscard]] bool got(int signal) const {
    auto byte = static_cast<char>(signal);
    return ::send(socket_, &byte, 1, MSG_NOSIGNAL) == 1 && ::read(socket_, &byte, 1) == 1 &&
           byte != 0;
  }

 private:
  [[noreturn]] static void answer(int socket) {
    for (char byte = 0; ::read(socket, &byte, 1) == 1;) {
      sigset_t one;
      ::sigemptyset(&one);
      ::sigaddset(&one, byte);
      // The group's members get a signal one after another.
      const timespec patience{0, 20'000'000};
      byte = static_cast<char>(::sigtimedwait(&one, nullptr, &patience) > 0);
      if (::write(socket, &byte, 1) != 1) break;
    }
    ::_exit(0);
  }

  pid_t pid_;
  int socket_;
};

/// This process's variables as NAME=VALUE, with `changes` in place of those of the same names.
std::vector<std::string> environment_with(const Variables& changes) {
  std::vector<std::string> environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string text = *variable;
    if (!changes.contains(text.substr(0, text.find('=')))) environment.push_back(text);
  }
  for (const auto& [name, value] : changes) environment.push_back((name + '=').append(value));
  return environment;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Ending run_program(const std::vector<std::string>& command, const Variables& variables) {
  // They stay blocked afterwards, so that a second Ctrl-C does not cost the trace.
  sigset_t watched;
  sigset_t inherited;
  ::sigemptyset(&watched);
  for (const int signal :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXFSZ}) {
    ::sigaddset(&watched, signal);
  }
  ::sigprocmask(SIG_BLOCK, &watched, &inherited);
  // If this signal is ignored, the kernel throws children's statuses away.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  const GroupWitness witness;

  std::array<int, 2> failure{};
  checked(::pipe2(failure.data(), O_CLOEXEC), "pipe");
  const pid_t program = fork_dependent();
  if (program == 0) {
    const std::vector<std::string> environment = environment_with(variables);
    std::signal(SIGCHLD, on_child);
    ::sigprocmask(SIG_SETMASK, &inherited, nullptr);
    ::execvpe(command[0].c_str(), pointers_to(command).data(), pointers_to(environment).data());
    const int error = errno;
    ::_exit(::write(failure[1], &error, sizeof error) < 0 ? 1 : 0);
  }
  ::close(failure[1]);
  Ending ending;
  if (::read(failure[0], &ending.start_error, sizeof(int)) <= 0) ending.start_error = 0;
  ::close(failure[0]);

  while (checked(::waitpid(program, &ending.status, WNOHANG), "waitpid") == 0) {
    const int signal = ::sigwaitinfo(&watched, nullptr);
    if (signal > 0 && signal != SIGCHLD && !witness.got(signal)) ::kill(program, signal);
  }
  return ending;
}

void end_as(const Ending& ending) {
  std::fflush(nullptr);
  if (ending.start_error != 0) ::_exit(ending.start_error == ENOENT ? 127 : 126);
  if (WIFEXITED(ending.status)) ::_exit(WEXITSTATUS(ending.status));
  const int signal = WTERMSIG(ending.status);
  // A core of this process would replace the program's.
  ::prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  sigset_t one;
  ::sigemptyset(&one);
  ::sigaddset(&one, signal);
  ::sigprocmask(SIG_UNBLOCK, &one, nullptr);
  ::raise(signal);
  ::_exit(128 + signal);
}

}  // namespace stoker::cli
