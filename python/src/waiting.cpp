#include "waiting.hpp"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "shutdown.hpp"

namespace stoker::python {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kBetweenSignalChecks(50);
/// About what it costs to start a thread and be woken by it.
constexpr std::chrono::microseconds kShortWait(200);

std::atomic<int> in_python = 0;
std::atomic<bool> is_exiting = false;

void check_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

bool is_soon_done(const Event& event) {
  const nb::gil_scoped_release released;
  for (const Clock::time_point start = Clock::now(); !event.done(); std::this_thread::yield()) {
    if (Clock::now() - start > kShortWait) return false;
  }
  return true;
}

}  // namespace

void poll(const std::function<bool()>& done) {
  const nb::gil_scoped_release released;
  for (Clock::time_point checked = Clock::now(); !done();) {
    std::this_thread::sleep_for(kShortWait);
    if (Clock::now() - checked < kBetweenSignalChecks) continue;
    checked = Clock::now();
    check_signals();
  }
}

void run_interruptibly(std::function<void()> call) {
  const nb::gil_scoped_release released;
  const UnboundedWait unbounded;
  // Python handles signals on its main thread alone.
  if (::gettid() != ::getpid()) return call();
  std::packaged_task<void()> task(std::move(call));
  std::future<void> result = task.get_future();
  std::thread thread(std::move(task));
  try {
    while (result.wait_for(kBetweenSignalChecks) != std::future_status::ready) check_signals();
  } catch (...) {
    thread.detach();
    throw;
  }
  thread.join();
  result.get();
}

BackgroundGil::BackgroundGil() {
  ++in_python;
  if (is_exiting && ::gettid() != ::getpid()) {
    --in_python;
    throw Error("Python is exiting");
  }
  state_ = PyGILState_Ensure();
}

BackgroundGil::~BackgroundGil() {
  PyGILState_Release(state_);
  --in_python;
}

void BackgroundGil::refuse_from_now() {
  is_exiting = true;
  const Clock::time_point give_up = Clock::now() + std::chrono::seconds(2);
  poll([&] { return in_python == 0 || Clock::now() > give_up; });
}

void await(const Event& event) {
  if (!is_soon_done(event)) run_interruptibly([event] { event.wait(); });
}

void await(const Queue& queue) {
  // Intel's CPU driver makes a worker of a thread that waits for a queue, but not for an event.
  if (!is_soon_done(queue.record())) run_interruptibly([queue] { queue.finish(); });
}

void await(const Program& program) {
  if (program.ready()) return program.wait();
  run_interruptibly([program] { program.wait(); });
}

}  // namespace stoker::python
