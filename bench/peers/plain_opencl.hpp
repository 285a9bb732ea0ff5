#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <string>
#include <vector>

/// The least that a program on the bare driver needs. Any failure ends the process.
namespace plain {

inline void require(bool holds, long detail = 0,
                    std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u failed (%ld)\n", where.file_name(), where.line(), detail);
  std::_Exit(1);
}

inline void check(cl_int status, std::source_location where = std::source_location::current()) {
  require(status == CL_SUCCESS, status, where);
}

/// Calls a function that returns a handle, and takes the place for its status last.
template <class Function, class... Arguments>
auto make(Function function, Arguments... arguments) {
  cl_int status = CL_INVALID_VALUE;
  const auto handle = function(arguments..., &status);
  check(status);
  return handle;
}

/// The first device of the first platform that has one, and whose name holds PLAIN_PLATFORM.
inline cl_device_id find_device() {
  const char* wanted = std::getenv("PLAIN_PLATFORM");
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &count));
  cl_device_id device = nullptr;
  for (cl_uint at = 0; at < count && at < platforms.size() && device == nullptr; ++at) {
    std::array<char, 256> name{};
    check(clGetPlatformInfo(platforms[at], CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (std::string(name.data()).find(wanted == nullptr ? "" : wanted) == std::string::npos)
      continue;
    const cl_int status = clGetDeviceIDs(platforms[at], CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    if (status != CL_DEVICE_NOT_FOUND) check(status);
  }
  require(device != nullptr);
  return device;
}

struct Device {
  cl_device_id id = find_device();
  cl_context context = make(clCreateContext, nullptr, 1, &id, nullptr, nullptr);

  [[nodiscard]] cl_command_queue queue(cl_command_queue_properties properties = 0) const {
    return make(clCreateCommandQueue, context, id, properties);
  }
  [[nodiscard]] cl_mem buffer(std::size_t bytes) const {
    return make(clCreateBuffer, context, CL_MEM_READ_WRITE, bytes, nullptr);
  }
  [[nodiscard]] cl_program unbuilt(const std::string& source) const {
    const char* text = source.c_str();
    return make(clCreateProgramWithSource, context, 1, &text, nullptr);
  }
  [[nodiscard]] cl_program program(const std::string& source,
                                   const std::string& options = "") const {
    cl_program built = unbuilt(source);
    check(clBuildProgram(built, 1, &id, options.c_str(), nullptr, nullptr));
    return built;
  }
  [[nodiscard]] cl_kernel kernel(const std::string& source, const char* name,
                                 const std::string& options = "") const {
    cl_program built = program(source, options);
    cl_kernel found = make(clCreateKernel, built, name);
    check(clReleaseProgram(built));
    return found;
  }
};

template <class... Arguments>
void set_arguments(cl_kernel kernel, Arguments... arguments) {
  cl_uint index = 0;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some arguments are handles.
  (check(clSetKernelArg(kernel, index++, sizeof arguments, &arguments)), ...);
}

inline void launch(cl_command_queue queue, cl_kernel kernel, std::size_t items,
                   cl_event* event = nullptr) {
  check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &items, nullptr, 0, nullptr, event));
}

inline void fill(cl_command_queue queue, cl_mem buffer, cl_uint value, std::size_t count) {
  check(clEnqueueFillBuffer(queue, buffer, &value, sizeof value, 0, count * sizeof value, 0,
                            nullptr, nullptr));
}

inline std::vector<cl_uint> download(cl_command_queue queue, cl_mem buffer, std::size_t count) {
  std::vector<cl_uint> values(count);
  check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof(cl_uint), values.data(), 0,
                            nullptr, nullptr));
  return values;
}

inline double seconds_of(cl_event event) {
  std::array<cl_ulong, 2> times{};
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(cl_ulong), &times[0],
                                nullptr));
  check(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(cl_ulong), &times[1],
                                nullptr));
  return static_cast<double>(times[1] - times[0]) / 1e9;
}

}  // namespace plain
