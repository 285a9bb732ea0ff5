// Programs on the bare OpenCL API, for `stoker profile`. Each prints what it can observe, and the
// tests compare that with and without the layer.

#include "plain_opencl.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <sstream>
#include <thread>

namespace {

using namespace plain;
using Words = std::vector<std::string>;

constexpr std::size_t kCount = 4096;
constexpr std::size_t kBytes = kCount * sizeof(cl_uint);
constexpr const char* kSource = R"(
kernel void add(global uint* values, uint amount) { values[get_global_id(0)] += amount; }
// Reads its input only after a while, so that an owner who comes too early changes the result.
kernel void gather(global uint* total, global volatile uint* input, uint delay) {
  uint value = 1;
  for (uint step = 0; step < delay; ++step) value = value * value + 2 * input[1];
  total[0] += input[0] * (value & 1);
})";

/// Prints the status and the bytes of an answer.
template <class Function, class... Subject>
void show(const char* label, Function get, Subject... subject) {
  std::vector<unsigned char> answer(1 << 16);
  std::size_t size = 0;
  const cl_int status = get(subject..., answer.size(), answer.data(), &size);
  std::cout << label << ' ' << status << ':';
  for (std::size_t at = 0; status == CL_SUCCESS && at < size; ++at) std::cout << ' ' << +answer[at];
  std::cout << '\n';
}

void commands(const Words& /*words*/) {
  const Device device;
  cl_command_queue queue = device.queue();
  cl_kernel add = device.kernel(kSource, "add");
  cl_mem first = device.buffer(kBytes);
  cl_mem second = device.buffer(kBytes);
  cl_mem pinned = make(clCreateBuffer, device.context, CL_MEM_ALLOC_HOST_PTR, kBytes, nullptr);
  void* mapped = make(clEnqueueMapBuffer, queue, pinned, CL_TRUE, CL_MAP_WRITE, 0, kBytes, 0,
                      nullptr, nullptr);
  fill(queue, first, 1, kCount);
  set_arguments(add, first, 2U);
  const std::array<std::size_t, 2> range{kCount, 1};
  const std::array<std::size_t, 2> group{64, 1};
  for (int round = 0; round < 100; ++round)
    check(clEnqueueNDRangeKernel(queue, add, 2, nullptr, range.data(), group.data(), 0, nullptr,
                                 nullptr));
  check(clEnqueueCopyBuffer(queue, first, second, 0, 0, kBytes, 0, nullptr, nullptr));
  check(clEnqueueReadBuffer(queue, second, CL_TRUE, 0, 400, mapped, 0, nullptr, nullptr));
  check(clEnqueueUnmapMemObject(queue, pinned, mapped, 0, nullptr, nullptr));
  check(clFinish(queue));
  check(clReleaseMemObject(first));

  const cl_image_format format{CL_RGBA, CL_FLOAT};
  cl_image_desc shape{};
  shape.image_type = CL_MEM_OBJECT_IMAGE2D;
  shape.image_width = shape.image_height = 8;
  cl_mem image = make(clCreateImage, device.context, CL_MEM_READ_ONLY, &format, &shape, nullptr);
  const std::array<std::size_t, 3> origin{};
  const std::array<std::size_t, 3> region{8, 4, 1};
  const std::vector<float> pixels(8 * 4 * 4);
  check(clEnqueueWriteImage(queue, image, CL_TRUE, origin.data(), region.data(), 0, 0,
                            pixels.data(), 0, nullptr, nullptr));
  std::cout << download(queue, second, kCount).back() << '\n';
}

void queries(const Words& /*words*/) {
  const Device device;
  const std::array<cl_queue_properties, 3> none{CL_QUEUE_PROPERTIES, 0, 0};
  const std::array<cl_queue_properties, 3> timed{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  const auto with = [&](const cl_queue_properties* list) {
    return make(clCreateCommandQueueWithProperties, device.context, device.id, list);
  };
  for (cl_command_queue queue :
       {device.queue(), device.queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE), with(nullptr),
        with(none.data()), with(timed.data())}) {
    for (const cl_uint key :
         {CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY, CL_QUEUE_REFERENCE_COUNT})
      show("queue", clGetCommandQueueInfo, queue, key);
    cl_mem buffer = device.buffer(kBytes);
    for (const cl_uint key :
         {CL_MEM_TYPE, CL_MEM_FLAGS, CL_MEM_SIZE, CL_MEM_OFFSET, CL_MEM_MAP_COUNT,
          CL_MEM_ASSOCIATED_MEMOBJECT, CL_MEM_REFERENCE_COUNT}) {
      show("buffer", clGetMemObjectInfo, buffer, key);
    }
    std::array<char, 8> bytes{};
    cl_event event = nullptr;
    std::cout << clEnqueueReadBuffer(queue, buffer, CL_TRUE, kBytes - 4, 8, bytes.data(), 0,
                                     nullptr, nullptr)
              << '\n';
    check(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 8, bytes.data(), 0, nullptr, &event));
    check(clWaitForEvents(1, &event));
    check(clReleaseMemObject(buffer));
    check(clReleaseCommandQueue(queue));
    cl_ulong time = 0;
    std::cout << clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time,
                                         nullptr)
              << '\n';
    check(clReleaseEvent(event));
  }
}

/// Buffers that must not be handed on when the program releases them.
void lifetimes(const Words& /*words*/) {
  const Device device;
  cl_command_queue queue = device.queue();
  const auto overwrite_another = [&] {
    cl_mem other = device.buffer(kBytes);
    fill(queue, other, 99, kCount);
    check(clFinish(queue));
  };

  cl_mem parent = device.buffer(kBytes);
  fill(queue, parent, 1, kCount);
  const cl_buffer_region region{0, 1024};
  cl_mem part = make(clCreateSubBuffer, parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  check(clReleaseMemObject(parent));
  overwrite_another();
  std::cout << download(queue, part, 1)[0] << '\n';

  cl_mem retained = device.buffer(kBytes);
  fill(queue, retained, 2, kCount);
  check(clRetainMemObject(retained));
  check(clReleaseMemObject(retained));
  overwrite_another();
  std::cout << download(queue, retained, 1)[0] << '\n';

  std::vector<cl_uint> host(kCount, 3);
  check(clReleaseMemObject(make(clCreateBuffer, device.context,
                                CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, kBytes, host.data())));
  overwrite_another();
  std::cout << host[0] << '\n';

  static std::atomic<int> destroyed = 0;
  cl_mem watched = device.buffer(kBytes);
  check(clSetMemObjectDestructorCallback(
      watched, [](cl_mem, void*) { ++destroyed; }, nullptr));
  check(clReleaseMemObject(watched));
  std::cout << destroyed << '\n';

  // An idle buffer must not keep its context alive.
  const Device other;
  check(clSetContextDestructorCallback(
      other.context, [](cl_context, void*) { ++destroyed; }, nullptr));
  check(clReleaseMemObject(other.buffer(kBytes)));
  check(clReleaseContext(other.context));
  std::cout << destroyed << '\n';
}

/// Releases buffers while slow kernels still read them, on queues that come and go, from a seed.
void random_reuse(const Words& words) {
  const Device device;
  cl_program program = device.program(kSource);
  const auto work = [&](unsigned seed) {
    std::mt19937 random(seed);
    cl_kernel gather = make(clCreateKernel, program, "gather");
    struct Lane {
      cl_command_queue queue;
      cl_mem total;
      cl_uint expected = 0;
    };
    std::vector<Lane> lanes;
    for (cl_uint round = 0; round < 120; ++round) {
      if (lanes.empty() || (round >= 20 && random() % 12 == 0)) {
        lanes.push_back({device.queue(), device.buffer(kBytes)});
        fill(lanes.back().queue, lanes.back().total, 0, 1);
      }
      Lane& lane = random() % 2 == 0 ? lanes.back() : lanes[random() % lanes.size()];
      cl_mem input = device.buffer(kBytes << (random() % 2));
      fill(lane.queue, input, round, kCount);
      set_arguments(gather, lane.total, input, static_cast<cl_uint>(random() % 400'000));
      launch(lane.queue, gather, 1);
      check(clFlush(lane.queue));
      check(clReleaseMemObject(input));
      lane.expected += round;
      if (random() % 16 == 0) check(clFinish(lane.queue));
    }
    for (const Lane& lane : lanes)
      require(download(lane.queue, lane.total, 1)[0] == lane.expected, seed);
  };
  const auto seed = static_cast<unsigned>(std::stoi(words.at(0)));
  work(seed);
  const std::jthread other(work, seed + 1000);
  work(seed + 2000);
}

/// A buffer's reader is held back, by a slow kernel or by a user event, while a second queue
/// overwrites a new buffer of the same size.
void overtaking(const Words& words) {
  const Device device;
  cl_command_queue first = device.queue();
  cl_kernel gather = device.kernel(kSource, "gather");
  cl_mem total = device.buffer(8);
  cl_mem input = device.buffer(kBytes);
  fill(first, total, 0, 1);
  fill(first, input, 7, kCount);
  const bool is_gated = words.at(0) != "late-queue";
  cl_event gate = is_gated ? make(clCreateUserEvent, device.context) : nullptr;
  if (is_gated) check(clEnqueueBarrierWithWaitList(first, 1, &gate, nullptr));
  set_arguments(gather, total, input, is_gated ? 1U : 100'000'000U);
  launch(first, gather, 1);
  check(clFlush(first));
  if (words[0] == "released-queue") {
    cl_event done = nullptr;
    check(clEnqueueMarkerWithWaitList(first, 0, nullptr, &done));
    check(clReleaseCommandQueue(first));
    first = device.queue();
    check(clEnqueueBarrierWithWaitList(first, 1, &done, nullptr));
  }
  check(clReleaseMemObject(input));

  cl_mem successor = device.buffer(kBytes);
  cl_command_queue second = device.queue();
  fill(second, successor, 8, kCount);
  check(clFinish(second));
  if (is_gated) check(clSetUserEventStatus(gate, CL_COMPLETE));
  std::cout << download(first, total, 1)[0] << '\n';
}

/// Builds a file that has the kernel `add`, and prints all that it can ask about the result.
void build(const Words& words) {
  const Device device;
  std::ostringstream source;
  source << std::ifstream(words.at(0)).rdbuf();
  cl_program program = device.unbuilt(source.str());
  static std::atomic<cl_program> notified = nullptr;
  const cl_int status = clBuildProgram(
      program, 0, nullptr, words.at(1).c_str(), [](cl_program it, void*) { notified = it; },
      nullptr);
  std::cout << status << ' ' << (notified == program) << '\n';
  if (status != CL_SUCCESS) return;
  for (const cl_uint key : {CL_PROGRAM_SOURCE, CL_PROGRAM_NUM_KERNELS, CL_PROGRAM_KERNEL_NAMES})
    show("program", clGetProgramInfo, program, key);
  for (const cl_uint key :
       {CL_PROGRAM_BUILD_STATUS, CL_PROGRAM_BUILD_OPTIONS, CL_PROGRAM_BINARY_TYPE})
    show("build", clGetProgramBuildInfo, program, device.id, key);

  cl_kernel add = nullptr;
  check(clCreateKernelsInProgram(program, 1, &add, nullptr));
  std::cout << clBuildProgram(program, 0, nullptr, "", nullptr, nullptr) << '\n';
  check(clReleaseProgram(program));
  cl_program owner = nullptr;
  check(clGetKernelInfo(add, CL_KERNEL_PROGRAM, sizeof(cl_program), &owner, nullptr));
  require(owner == program);
  show("owner", clGetProgramInfo, owner, CL_PROGRAM_SOURCE);
  show("argument", clGetKernelArgInfo, add, 0, CL_KERNEL_ARG_NAME);

  cl_command_queue queue = device.queue();
  cl_mem values = device.buffer(kBytes);
  fill(queue, values, 0, kCount);
  set_arguments(add, values);
  launch(queue, add, kCount);
  std::cout << download(queue, values, kCount).back() << '\n';
  check(clReleaseKernel(add));
}

/// Queues that many kernels before the first may start.
void backlog(const Words& words) {
  const Device device;
  cl_command_queue queue = device.queue();
  cl_kernel add = device.kernel(kSource, "add");
  set_arguments(add, device.buffer(kBytes), 1U);
  cl_event gate = make(clCreateUserEvent, device.context);
  check(clEnqueueBarrierWithWaitList(queue, 1, &gate, nullptr));
  for (int left = std::stoi(words.at(0)); left > 0; --left) launch(queue, add, 1);
  check(clSetUserEventStatus(gate, CL_COMPLETE));
  check(clFinish(queue));
}

/// Runs three kernels, leaves a fourth that can never start, and then crashes or awaits its end.
void interrupted(const Words& words) {
  const Device device;
  cl_command_queue queue = device.queue();
  cl_kernel add = device.kernel(kSource, "add");
  set_arguments(add, device.buffer(kBytes), 1U);
  for (int round = 0; round < 3; ++round) launch(queue, add, kCount);
  check(clFinish(queue));
  cl_event never = make(clCreateUserEvent, device.context);
  check(clEnqueueBarrierWithWaitList(queue, 1, &never, nullptr));
  launch(queue, add, kCount);
  // PoCL's compiler installs handlers of its own.
  for (const int signal : {SIGINT, SIGTERM, SIGSEGV}) std::signal(signal, SIG_DFL);
  std::cout << "ready\n" << std::flush;
  if (words.at(0) == "crash") std::raise(SIGSEGV);
  ::pause();
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, void (*)(const Words&)> programs{
      {"commands", commands},         {"queries", queries},        {"lifetimes", lifetimes},
      {"random-reuse", random_reuse}, {"overtaking", overtaking},  {"build", build},
      {"backlog", backlog},           {"interrupted", interrupted}};
  require(argc >= 2);
  programs.at(argv[1])({argv + 2, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
