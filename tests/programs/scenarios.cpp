// What can be seen only from outside a process: exits, forks, faults and settings. The tests in
// tests/python run one scenario a process, and judge its output and its exit status.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <map>
#include <optional>
#include <random>
#include <stoker/stoker.hpp>
#include <thread>

namespace {

using stoker::Buffer;
using stoker::Device;
using stoker::Queue;

constexpr const char* kSource = "kernel void put(global int* v, long at) { v[at] = 7; }";

void put(const Queue& queue, const stoker::View<int>& buffer, long at) {
  queue.launch(queue.device().kernel(kSource, "put"), {1}, buffer, at);
}

std::optional<Queue> static_queue;
std::optional<stoker::Kernel> static_kernel;
std::optional<stoker::Event> static_event;
Buffer<int> static_buffer;
thread_local stoker::HostBuffer<int> thread_buffer;

void exit_with_owners_and_work_pending() {
  static const Queue local_queue(Device::select());
  static_queue = Queue(Device::select());
  static_kernel = static_queue->device().kernel(kSource, "put");
  static_buffer = static_queue->allocate<int>(1);
  thread_buffer = local_queue.allocate_host<int>(1);
  std::thread([] { thread_buffer = local_queue.allocate_host<int>(1); }).join();
  put(*static_queue, static_buffer, 0);
  static_event = static_queue->record();
  static_cast<void>(static_queue->device().build({"kernel void never_waited_for() {}"}));
}

void in_child(const std::function<void()>& work) {
  std::fflush(stdout);
  if (::fork() == 0) {
    try {
      work();
      std::puts("child: worked");
    } catch (const stoker::DeviceError& error) {
      std::printf("child: %s\n", error.what());
    }
    std::exit(0);
  }
  int status = 0;
  ::wait(&status);
  std::printf("child status: %d\n", status);
}

void use_after_fork() {
  const auto work = [] {
    const Queue queue(Device::select());
    const auto buffer = queue.allocate<int>(1);
    put(queue, buffer, 0);
    if (queue.download(buffer)[0] != 7) throw stoker::Error("a wrong result");
  };
  in_child(work);
  const Queue queue(Device::select());
  auto buffer = queue.allocate<int>(1);
  in_child([&] {
    buffer = {};
    queue.finish();
  });
  in_child(work);
  work();
}

void fault() {
  const Queue queue(Device::select());
  const auto buffer = queue.allocate<int>(1);
  put(queue, buffer, 1L << 40);
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      static_cast<void>(queue.download(buffer));
      queue.record().wait();
    } catch (const stoker::DeviceError& error) {
      std::printf("caught: %s\n", error.what());
    }
  }
}

void write_past_the_end() {
  const Queue queue(Device::select());
  const auto before = queue.allocate<int>(10);
  {
    const auto buffer = queue.allocate<int>(10, {.tag = "too small"});
    put(queue, buffer, 10);
  }
  queue.finish();
}

void read_poison() {
  const Queue queue(Device::select());
  const int* stale = nullptr;
  {
    const auto pinned = queue.allocate_host<int>(1);
    pinned[0] = 5;
    stale = pinned.data();
  }
  std::printf("freed: %d, fresh: ", *stale);
  std::printf("%d\n", queue.download(queue.allocate<int>(1))[0]);
}

void leak() {
  const Queue queue(Device::select());
  static_buffer = queue.allocate<int>(256, {.tag = "forgotten"});
  const auto dropped = queue.allocate<int>(256, {.tag = "dropped"});
}

long peak_kibibytes() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

void many_buffers() {
  const Queue queue(Device::select());
  std::vector<Buffer<int>> live(100'000);
  std::mt19937 random(1);
  for (auto& buffer : live) buffer = queue.allocate<int>(1 + random() % 500);
  for (const auto* buffer : {&live.front(), &live.back()}) put(queue, *buffer, 0);
  std::printf("values: %d %d\n", queue.download(live.front())[0], queue.download(live.back())[0]);
  const auto churn = [&](int count) {
    while (count-- > 0) live[random() % live.size()] = queue.allocate<int>(1 + random() % 500);
    return peak_kibibytes();
  };
  const long settled = churn(300'000);
  std::printf("growth: %ld KiB\n", churn(1'000'000) - settled);
}

void traced_work() {
  const stoker::Span outer("a \"quoted\"\n\xFF span");
  const Queue queue(Device::select());
  const auto buffer = queue.upload(std::vector<int>(1000));
  put(queue, buffer, 0);
  queue.native("native work", [] {});
  static_cast<void>(queue.download(buffer));
  // This one is still queued when its queue goes.
  put(queue, buffer, 1);
}

void many_spans() {
  const auto spans = [](int count) {
    while (count-- > 0) const stoker::Span span("one of very many");
    return peak_kibibytes();
  };
  const long settled = spans(20'000);
  std::printf("growth: %ld KiB\n", spans(200'000) - settled);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)()> scenarios{{"exit", exit_with_owners_and_work_pending},
                                                    {"fork", use_after_fork},
                                                    {"fault", fault},
                                                    {"overrun", write_past_the_end},
                                                    {"poison", read_poison},
                                                    {"leak", leak},
                                                    {"many-buffers", many_buffers},
                                                    {"trace", traced_work},
                                                    {"many-spans", many_spans}};
  scenarios.at(argc > 1 ? argv[1] : "")();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
