#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

#include <array>
#include <stdexcept>
#include <string>
#include <vector>

inline void check(cl_int status) {
  if (status != CL_SUCCESS)
    throw std::runtime_error("the bare OpenCL driver failed with " + std::to_string(status));
}

/// Calls an OpenCL function whose last argument receives its status.
template <class Create, class... Arguments>
auto create(Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto* created = function(arguments..., &status);
  check(status);
  return created;
}

inline std::string kernel_name(cl_kernel kernel) {
  std::array<char, 256> name{};
  check(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr));
  return name.data();
}

inline std::vector<cl_kernel> build_kernels(cl_context context, cl_device_id device,
                                            const std::string& source,
                                            const std::string& include_dir,
                                            const std::vector<std::string>& names) {
  const char* text = source.c_str();
  cl_program program = create(clCreateProgramWithSource, context, 1U, &text, nullptr);
  const std::string options = include_dir.empty() ? "-w" : "-w -I" + include_dir;
  check(clBuildProgram(program, 1, &device, options.c_str(), nullptr, nullptr));
  std::vector<cl_kernel> kernels;
  kernels.reserve(names.size());
  for (const std::string& name : names)
    kernels.push_back(create(clCreateKernel, program, name.c_str()));
  if (names.empty()) {
    cl_uint count = 0;
    check(clCreateKernelsInProgram(program, 0, nullptr, &count));
    kernels.resize(count);
    if (count != 0) check(clCreateKernelsInProgram(program, count, kernels.data(), nullptr));
  }
  return kernels;
}
