// OpenCL programs that each starve their device in one way, and the same programs with that cause
// removed. Each checks its result, and prints the seconds of its loop.
//
//   starved CAUSE starved|fed ROUNDS
//   starved events ROUNDS            prints its kernels' time, by its own event profiling
//   starved files FOLDER FILE...     builds those files, and prints how many kernels they have

#include <filesystem>
#include <fstream>
#include <map>
#include <random>
#include <sstream>
#include <string_view>

#include "plain_opencl.hpp"
#include "stopwatch.hpp"

namespace {

using namespace plain;

constexpr std::size_t kItems = 1024;

/// Each step is one of a linear congruential generator, which the host can repeat.
constexpr const char* kSource = R"(
kernel void advance(global uint* values, global uint* scratch, uint steps) {
  const size_t at = get_global_id(0);
  uint value = values[at];
  for (uint step = 0; step < steps; ++step) value = value * 1664525u + 1013904223u;
  values[at] = scratch[at] = value;
})";

class Work {
 public:
  explicit Work(cl_command_queue_properties properties = 0) : queue(device.queue(properties)) {
    fill(queue, values_, 0, kItems);
    advance(1);
    check(clFinish(queue));
  }

  void advance(cl_uint steps, cl_mem scratch = nullptr, cl_event* event = nullptr) {
    set_arguments(kernel, values_, scratch != nullptr ? scratch : scratch_, steps);
    launch(queue, kernel, kItems, event);
    steps_ += steps;
  }

  void verify() const {
    cl_uint expected = 0;
    for (std::size_t step = 0; step < steps_; ++step) expected = expected * 1664525U + 1013904223U;
    require(download(queue, values_, kItems) == std::vector<cl_uint>(kItems, expected));
  }

  const Device device;
  cl_command_queue queue;
  cl_kernel kernel = device.kernel(kSource, "advance");

 private:
  cl_mem values_ = device.buffer(kItems * sizeof(cl_uint));
  cl_mem scratch_ = device.buffer(kItems * sizeof(cl_uint));
  std::size_t steps_ = 0;
};

void builds(Work& work, bool is_fed, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    if (!is_fed) {
      check(clReleaseKernel(work.kernel));
      // No cache of the driver's has seen this text.
      const std::string name = "unique" + std::to_string(std::random_device()());
      work.kernel = work.device.kernel(kSource + ("\nkernel void " + name + "() {}"), "advance");
    }
    work.advance(100);
    check(clFinish(work.queue));
  }
}

void allocations(Work& work, bool is_fed, int rounds) {
  constexpr std::size_t kBytes = 64 << 20;
  cl_mem scratch = work.device.buffer(kBytes);
  for (int round = 0; round < rounds; ++round) {
    work.advance(1, scratch);
    check(clFinish(work.queue));
    if (is_fed) continue;
    check(clReleaseMemObject(scratch));
    scratch = work.device.buffer(kBytes);
  }
}

/// The same with small buffers, and without the waits.
void churn(Work& work, bool is_fed, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    cl_mem scratch = is_fed ? nullptr : work.device.buffer(1 << 20);
    work.advance(1, scratch);
    if (!is_fed) check(clReleaseMemObject(scratch));
  }
}

void transfers(Work& work, bool is_fed, int rounds) {
  const std::vector<char> host(32 << 20, 1);
  cl_mem input = work.device.buffer(host.size());
  for (int round = 0; round < rounds; ++round) {
    if (round == 0 || !is_fed) {
      check(clEnqueueWriteBuffer(work.queue, input, CL_TRUE, 0, host.size(), host.data(), 0,
                                 nullptr, nullptr));
    }
    work.advance(100, input);
  }
}

void waits(Work& work, bool is_fed, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    work.advance(1000);
    if (!is_fed) check(clFinish(work.queue));
  }
}

void launches(Work& work, bool is_fed, int rounds) {
  if (is_fed) return work.advance(rounds);
  for (int round = 0; round < rounds; ++round) work.advance(1);
}

/// The same launches with an event each, which is the least that timing them can cost.
void timed_launches(Work& work, bool /*is_fed*/, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    cl_event event = nullptr;
    work.advance(1, nullptr, &event);
    check(clReleaseEvent(event));
  }
}

void host(Work& work, bool is_fed, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    for (const Stopwatch watch; !is_fed && watch.seconds() < 0.005;) {
    }
    work.advance(100);
    check(clFinish(work.queue));
  }
}

double own_kernel_seconds(int rounds) {
  Work work(CL_QUEUE_PROFILING_ENABLE);
  std::string source = kSource;
  source.replace(source.find("advance"), std::string_view("advance").size(), "timed");
  work.kernel = work.device.kernel(source, "timed");
  double seconds = 0;
  std::vector<cl_event> events(rounds);
  for (cl_event& event : events) work.advance(1000, nullptr, &event);
  work.verify();
  for (cl_event event : events) seconds += seconds_of(event);
  return seconds;
}

double build_files(const std::string& folder, const std::vector<std::string>& names) {
  const Device device;
  double kernels = 0;
  for (const std::string& name : names) {
    std::ostringstream source;
    require(!!(source << std::ifstream(std::filesystem::path(folder) / name).rdbuf()));
    cl_program program = device.program(source.str(), "-w -cl-fast-relaxed-math -I" + folder);
    cl_uint count = 0;
    check(clCreateKernelsInProgram(program, 0, nullptr, &count));
    std::vector<cl_kernel> all(count);
    check(clCreateKernelsInProgram(program, count, all.data(), nullptr));
    kernels += count;
  }
  return kernels;
}

double run(const std::vector<std::string>& words) {
  require(words.size() >= 2);
  if (words[0] == "events") return own_kernel_seconds(std::stoi(words[1]));
  if (words[0] == "files") return build_files(words[1], {words.begin() + 2, words.end()});
  const std::map<std::string, void (*)(Work&, bool, int)> loops{
      {"builds", builds}, {"allocations", allocations},
      {"churn", churn},   {"transfers", transfers},
      {"waits", waits},   {"launches", launches},
      {"host", host},     {"timed-launches", timed_launches}};
  require(words.size() == 3 && loops.contains(words[0]));
  Work work(words[0] == "timed-launches" ? CL_QUEUE_PROFILING_ENABLE : 0);
  const Stopwatch watch;
  loops.at(words[0])(work, words[1] == "fed", std::stoi(words[2]));
  check(clFinish(work.queue));
  const double seconds = watch.seconds();
  work.verify();
  return seconds;
}

}  // namespace

int main(int argc, char** argv) try {
  std::printf("%.9f\n", run({argv + 1, argv + argc}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "starved: %s\n", error.what());
  return 2;
}
