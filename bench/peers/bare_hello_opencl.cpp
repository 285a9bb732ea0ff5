#include "peers/bare_hello.hpp"
#include "peers/opencl_program.hpp"

/// Runs on the first device of the first platform.
int main(int /*argc*/, char** argv) try {
  cl_platform_id platform = nullptr;
  check(clGetPlatformIDs(1, &platform, nullptr));
  cl_device_id device = nullptr;
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = create(clCreateContext, nullptr, 1U, &device, nullptr, nullptr);
  cl_command_queue queue = create(clCreateCommandQueue, context, device, 0U);
  const std::string binary = read_binary(argv[1]);
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  cl_program program =
      create(clCreateProgramWithBinary, context, 1U, &device, &size, &bytes, nullptr);
  check(clBuildProgram(program, 1, &device, "", nullptr, nullptr));
  cl_kernel twice = create(clCreateKernel, program, kSymbol);

  const std::vector<int> host(kCount, 21);
  cl_mem data = create(clCreateBuffer, context, 0U, kCount * sizeof(int), nullptr);
  check(clEnqueueWriteBuffer(queue, data, CL_TRUE, 0, kCount * sizeof(int), host.data(), 0, nullptr,
                             nullptr));
  const Hidden hidden;
  check(clSetKernelArg(twice, 0, sizeof(cl_mem), &data));
  check(clSetKernelArg(twice, 1, sizeof hidden, &hidden));
  const std::size_t items = kGroups * kGroup;
  check(clEnqueueNDRangeKernel(queue, twice, 1, nullptr, &items, &kGroup, 0, nullptr, nullptr));
  std::vector<int> result(kCount);
  check(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, kCount * sizeof(int), result.data(), 0,
                            nullptr, nullptr));
  return result.back() == 42 ? 0 : 1;
} catch (const std::exception&) {
  return 1;
}
