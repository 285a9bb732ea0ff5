#include "backend/opencl/program.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <sstream>
#include <vector>

#include "backend/opencl/log.hpp"

namespace stoker::backend::opencl {
namespace {

/// It goes after a program's text, whose lines so keep their numbers.
constexpr const char* kGroupWait = R"(

__attribute__((overloadable)) void wait_group_events(int __count, event_t* __events) {
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
})";

std::string parameter_declaration(cl_kernel kernel, cl_uint index) {
  const auto type = query<std::string>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  const auto name = query<std::string>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_NAME);
  const auto space =
      query<cl_uint>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE || type.starts_with("image") || type == "sampler_t") {
    const bool is_written =
        query<cl_uint>(clGetKernelArgInfo, kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER) ==
        CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
    return fmt::format("{}{} {}", is_written ? "write_only " : "", type, name);
  }
  const char* qualifier = space == CL_KERNEL_ARG_ADDRESS_LOCAL ? "local" : "global";
  // A typedef hides the star.
  return fmt::format("{} {}{} {}", space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant" : qualifier,
                     type, type.ends_with('*') ? "" : "*", name);
}

}  // namespace

std::string compiler_options(const Compilation& compilation) {
  // Warnings would be about the translated text, and some drivers print them.
  std::string options = "-cl-std=CL1.2 -w";
  if (compilation.math == Math::strict) options += " -cl-fp32-correctly-rounded-divide-sqrt";
  if (compilation.math == Math::fast) options += " -cl-fast-relaxed-math";
  if (compilation.as_written) options += " -cl-kernel-arg-info";
  for (const auto& folder : compilation.include_dirs) {
    // Drivers disagree on quoting, and would read the rest of such a path as further options.
    if (folder.string().find_first_of(" \t\n\"'\\") == std::string::npos)
      options += " -I" + folder.string();
  }
  return options;
}

Program::Program(const DeviceContext& owner, const Compilation& compilation) : owner_(owner) {
  const bool adds_wait =
      owner.needs_own_group_wait && compilation.text.find("wait_group_events") != std::string::npos;
  std::array<const char*, 2> texts{compilation.text.c_str(), kGroupWait};
  cl_int status = CL_SUCCESS;
  program_.reset(
      clCreateProgramWithSource(owner.context, adds_wait ? 2 : 1, texts.data(), nullptr, &status));
  check(status, "clCreateProgramWithSource", owner.name);
  std::string options = compiler_options(compilation);
  if (owner.must_inline && !compilation.as_written)
    options += " -Dinline=__attribute__((always_inline))";
  // Stoker holds a translated kernel to its required group by itself.
  if (owner.binary_disturbs_launches && !compilation.as_written) {
    options +=
        " -Dreqd_work_group_size=work_group_size_hint"
        " -D__reqd_work_group_size__=work_group_size_hint";
  }
  try {
    build(options);
  } catch (const BuildError& error) {
    throw BuildError(follow_line_directives(error.what(), compilation.text));
  }
  // Only the driver can tell of the others. Theirs is taken now, before any launch, and kept,
  // since PoCL goes over the kernels again each time that it is asked.
  if (owner.binary_disturbs_launches && compilation.as_written &&
      declarations().find("reqd_work_group_size") != std::string::npos) {
    early_binary_ = binary();
  }
}

Program::Program(const DeviceContext& owner, std::string_view binary) : owner_(owner) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const std::size_t size = binary.size();
  cl_int status = CL_SUCCESS;
  program_.reset(
      clCreateProgramWithBinary(owner.context, 1, &owner.device, &size, &bytes, nullptr, &status));
  check(status, "clCreateProgramWithBinary", owner.name);
  build("");
}

void Program::build(const std::string& options) {
  const cl_int status = clBuildProgram(get(), 1, &owner_.device, options.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return;
  const auto log =
      query<std::string>(clGetProgramBuildInfo, get(), owner_.device, CL_PROGRAM_BUILD_LOG);
  // NVIDIA reports an error in inline PTX as an invalid binary.
  if (status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BINARY) throw BuildError(log);
  fail(status, "clBuildProgram", owner_.name);
}

OwnedKernel Program::kernel(const std::string& symbol) const {
  cl_int status = CL_SUCCESS;
  OwnedKernel kernel(clCreateKernel(get(), symbol.c_str(), &status));
  check(status, "clCreateKernel", owner_.name);
  return kernel;
}

KernelLimits Program::limits(cl_kernel kernel) const {
  return {
      query<std::size_t>(clGetKernelWorkGroupInfo, kernel, owner_.device,
                         CL_KERNEL_WORK_GROUP_SIZE),
      query<cl_ulong>(clGetKernelWorkGroupInfo, kernel, owner_.device, CL_KERNEL_LOCAL_MEM_SIZE)};
}

std::string Program::binary() const {
  if (!early_binary_.empty()) return early_binary_;
  // There is a slot for each device of the context, built or not.
  const std::size_t count = query<cl_uint>(clGetProgramInfo, get(), CL_PROGRAM_NUM_DEVICES);
  std::vector<std::size_t> sizes(count);
  check(clGetProgramInfo(get(), CL_PROGRAM_BINARY_SIZES, count * sizeof(std::size_t), sizes.data(),
                         nullptr),
        "clGetProgramInfo", owner_.name);
  std::vector<std::string> binaries(count);
  std::vector<char*> slots(count);
  std::size_t built = 0;
  for (std::size_t index = 0; index < count; ++index) {
    binaries[index].resize(sizes[index]);
    slots[index] = binaries[index].data();
    if (sizes[index] != 0) built = index;
  }
  check(clGetProgramInfo(get(), CL_PROGRAM_BINARIES, count * sizeof(char*), slots.data(), nullptr),
        "clGetProgramInfo", owner_.name);
  return std::move(binaries.at(built));
}

std::string Program::declarations() const {
  std::string text;
  std::istringstream names(query<std::string>(clGetProgramInfo, get(), CL_PROGRAM_KERNEL_NAMES));
  for (std::string name; std::getline(names, name, ';');) {
    const OwnedKernel owned = kernel(name);
    std::vector<std::string> parameters;
    for (cl_uint index = 0;
         index < query<cl_uint>(clGetKernelInfo, owned.get(), CL_KERNEL_NUM_ARGS); ++index) {
      parameters.push_back(parameter_declaration(owned.get(), index));
    }
    const auto group = query<std::array<std::size_t, 3>>(
        clGetKernelWorkGroupInfo, owned.get(), owner_.device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE);
    if (group[0] != 0)
      text += fmt::format("__attribute__((reqd_work_group_size({}))) ", fmt::join(group, ", "));
    text += fmt::format("kernel void {}({}) {{}}\n", name, fmt::join(parameters, ", "));
  }
  return text;
}

}  // namespace stoker::backend::opencl
