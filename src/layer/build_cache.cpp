// Serves clBuildProgram from the cache. The program keeps the handle that it made from source,
// which is then never built. A second one, made from the stored binaries, stands in for it wherever
// a built program is needed.

#include "layer/build_cache.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "layer/savings.hpp"
#include "layer/stored_builds.hpp"

namespace stoker::layer {
namespace {

Dispatch next;

struct StandIn {
  ~StandIn() { next.clReleaseProgram(program); }

  cl_program program = nullptr;
  std::string options;
  std::vector<cl_device_id> devices;
  std::vector<std::string> logs;
  std::once_flag original_is_built;
};
using StandInPointer = std::shared_ptr<StandIn>;

struct Program {
  std::size_t references = 1;  ///< the application's, and one for each of `kernels`
  std::size_t kernels = 0;     ///< that were made from the stand-in
  bool was_built = false;      ///< by the driver, which may have attached kernels to it since
  StandInPointer stand_in;
};

struct Kernel {
  cl_program original;
  std::size_t references = 1;
};

struct Handles {
  std::mutex mutex;
  std::unordered_map<cl_program, Program> programs;  ///< those made from source
  std::unordered_map<cl_kernel, Kernel> kernels;     ///< those made from stand-ins
};
Handles& handles = *new Handles;

/// Calls `change` on the record of a handle, if there is one, and returns what it does.
template <class Map, class Change>
auto with_record(Map& map, typename Map::key_type handle, const Change& change) {
  const std::lock_guard lock(handles.mutex);
  const auto found = map.find(handle);
  using Result = decltype(change(found->second));
  return found == map.end() ? Result() : change(found->second);
}

StandInPointer stand_in_for(cl_program program) {
  return with_record(handles.programs, program, [](Program& it) { return it.stand_in; });
}

cl_program original_of(cl_kernel kernel) {
  return with_record(handles.kernels, kernel, [](Kernel& it) { return it.original; });
}

template <class... Arguments>
cl_program create_program(Arguments... arguments) {
  cl_program program = next.clCreateProgramWithSource(arguments...);
  const std::lock_guard lock(handles.mutex);
  if (program != nullptr) handles.programs.try_emplace(program);
  return program;
}

cl_int retain_program(cl_program program) {
  with_record(handles.programs, program, [](Program& it) { ++it.references; });
  return next.clRetainProgram(program);
}

cl_int release_program(cl_program program) {
  // The stand-in is released with this variable, after the lock.
  const StandInPointer last = with_record(handles.programs, program, [&](Program& it) {
    return --it.references == 0 ? handles.programs.extract(program).mapped().stand_in : nullptr;
  });
  return next.clReleaseProgram(program);
}

StandInPointer load(cl_program original, const std::vector<cl_device_id>& devices,
                    const std::string& options, StoredBuild& stored) {
  if (stored.binaries.size() != devices.size()) return nullptr;
  std::vector<std::size_t> sizes;
  std::vector<const unsigned char*> binaries;
  for (const std::string& binary : stored.binaries) {
    sizes.push_back(binary.size());
    binaries.push_back(reinterpret_cast<const unsigned char*>(binary.data()));
  }
  const auto count = static_cast<cl_uint>(devices.size());
  cl_program program = next.clCreateProgramWithBinary(
      query<cl_context>(next.clGetProgramInfo, original, CL_PROGRAM_CONTEXT), count, devices.data(),
      sizes.data(), binaries.data(), nullptr, nullptr);
  if (program == nullptr) return nullptr;
  auto stand_in = std::make_shared<StandIn>();
  stand_in->program = program;
  stand_in->options = options;
  stand_in->devices = devices;
  stand_in->logs = std::move(stored.logs);
  // A binary may be only half compiled, and the options then govern the rest.
  const cl_int status = next.clBuildProgram(program, 0, nullptr, options.c_str(), nullptr, nullptr);
  return status == CL_SUCCESS ? stand_in : nullptr;
}

/// Before a program is built or compiled again. False if it has kernels, which forbids that.
bool drop_stand_in(cl_program program) {
  StandInPointer dropped;
  return !with_record(handles.programs, program, [&](Program& it) {
    if (it.kernels == 0) dropped.swap(it.stand_in);
    return it.kernels != 0;
  });
}

using Notify = void (*)(cl_program, void*);

cl_int build(cl_program program, cl_uint listed, const cl_device_id* list, const char* its_options,
             Notify notify, void* data) {
  if (!drop_stand_in(program)) return CL_INVALID_OPERATION;
  const std::int64_t start = now();
  const std::string options = its_options == nullptr ? "" : its_options;
  const auto devices = query_list<cl_device_id>(next.clGetProgramInfo, program, CL_PROGRAM_DEVICES);
  const bool is_for_all =
      list == nullptr ? listed == 0 : std::ranges::is_permutation(devices, std::span(list, listed));
  const bool is_unbuilt =
      with_record(handles.programs, program, [](Program& it) { return !it.was_built; });
  const bool may_cache = is_unbuilt && is_for_all && (notify != nullptr || data == nullptr);
  const auto key = may_cache ? build_key(next, program, devices, options) : std::nullopt;

  auto stored = key ? find_build(*key) : std::nullopt;
  if (const StandInPointer stand_in = stored ? load(program, devices, options, *stored) : nullptr) {
    with_record(handles.programs, program, [&](Program& it) { it.stand_in = stand_in; });
    count(&Savings::builds_loaded);
    count(&Savings::build_nanoseconds, stored->nanoseconds - (now() - start));
    if (notify != nullptr) notify(program, data);
    return CL_SUCCESS;
  }

  with_record(handles.programs, program, [](Program& it) { it.was_built = true; });
  if (!key) {
    const cl_int status = next.clBuildProgram(program, listed, list, its_options, notify, data);
    if (status == CL_SUCCESS) count(&Savings::builds_left_alone);
    return status;
  }
  // A driver may always finish a build before it returns, so the callback can wait for the storing.
  const cl_int status = next.clBuildProgram(program, listed, list, its_options, nullptr, nullptr);
  const std::int64_t built = now();
  // If a header was edited during the build, the binary belongs to neither key.
  if (status == CL_SUCCESS && build_key(next, program, devices, options) == key &&
      store_build(next, program, devices, *key, built - start)) {
    count(&Savings::builds_stored);
    count(&Savings::storing_nanoseconds, now() - built);
  }
  if (notify != nullptr && (status == CL_SUCCESS || status == CL_BUILD_PROGRAM_FAILURE))
    notify(program, data);
  return status;
}

template <class... Rest>
cl_int compile(cl_program program, Rest... rest) {
  if (!drop_stand_in(program)) return CL_INVALID_OPERATION;
  with_record(handles.programs, program, [](Program& it) { it.was_built = true; });
  return next.clCompileProgram(program, rest...);
}

cl_int program_info(cl_program program, cl_program_info key, std::size_t room, void* to,
                    std::size_t* size) {
  const bool is_about_source = key == CL_PROGRAM_SOURCE || key == CL_PROGRAM_IL ||
                               key == CL_PROGRAM_REFERENCE_COUNT || key == CL_PROGRAM_CONTEXT;
  const StandInPointer stand_in = is_about_source ? nullptr : stand_in_for(program);
  return next.clGetProgramInfo(stand_in ? stand_in->program : program, key, room, to, size);
}

cl_int build_info(cl_program program, cl_device_id device, cl_program_build_info key,
                  std::size_t room, void* to, std::size_t* size) {
  const StandInPointer stand_in = stand_in_for(program);
  if (!stand_in) return next.clGetProgramBuildInfo(program, device, key, room, to, size);
  const auto found = std::ranges::find(stand_in->devices, device);
  if (key != CL_PROGRAM_BUILD_LOG || found == stand_in->devices.end())
    return next.clGetProgramBuildInfo(stand_in->program, device, key, room, to, size);
  const std::string& log = stand_in->logs[found - stand_in->devices.begin()];
  return reply(log.c_str(), log.size() + 1, room, to, size);
}

/// A kernel keeps its program alive, and can be asked for it.
cl_kernel attach(cl_kernel kernel, cl_program original) {
  if (kernel == nullptr || original == nullptr) return kernel;
  retain_program(original);
  with_record(handles.programs, original, [&](Program& it) {
    ++it.kernels;
    handles.kernels[kernel] = {original};
  });
  return kernel;
}

cl_kernel create_kernel(cl_program program, const char* name, cl_int* error) {
  const StandInPointer stand_in = stand_in_for(program);
  if (!stand_in) return next.clCreateKernel(program, name, error);
  return attach(next.clCreateKernel(stand_in->program, name, error), program);
}

cl_int create_kernels(cl_program program, cl_uint room, cl_kernel* kernels, cl_uint* count) {
  const StandInPointer stand_in = stand_in_for(program);
  if (!stand_in) return next.clCreateKernelsInProgram(program, room, kernels, count);
  cl_uint made = 0;
  const cl_int status = next.clCreateKernelsInProgram(stand_in->program, room, kernels, &made);
  if (status != CL_SUCCESS) return status;
  if (count != nullptr) *count = made;
  for (cl_uint at = 0; kernels != nullptr && at < made; ++at) attach(kernels[at], program);
  return status;
}

cl_kernel clone_kernel(cl_kernel kernel, cl_int* error) {
  return attach(next.clCloneKernel(kernel, error), original_of(kernel));
}

cl_int retain_kernel(cl_kernel kernel) {
  with_record(handles.kernels, kernel, [](Kernel& it) { ++it.references; });
  return next.clRetainKernel(kernel);
}

cl_int release_kernel(cl_kernel kernel) {
  cl_program original = with_record(handles.kernels, kernel, [&](Kernel& it) {
    return --it.references == 0 ? handles.kernels.extract(kernel).mapped().original : nullptr;
  });
  const cl_int status = next.clReleaseKernel(kernel);
  if (original == nullptr) return status;
  with_record(handles.programs, original, [](Program& it) { --it.kernels; });
  release_program(original);
  return status;
}

/// Drivers owe a kernel's attributes and its arguments' names only to programs from source. If the
/// stand-in lacks an answer, the original is built after all, and `ask` gets its kernel.
template <class Ask>
cl_int ask_original(cl_kernel kernel, cl_program original, const Ask& ask) {
  const StandInPointer stand_in = stand_in_for(original);
  std::call_once(stand_in->original_is_built, [&] {
    next.clBuildProgram(original, 0, nullptr, stand_in->options.c_str(), nullptr, nullptr);
  });
  const std::string name = query_text(next.clGetKernelInfo, kernel, CL_KERNEL_FUNCTION_NAME);
  cl_kernel twin = next.clCreateKernel(original, name.c_str(), nullptr);
  if (twin == nullptr) return ask(kernel);
  const cl_int status = ask(twin);
  next.clReleaseKernel(twin);
  return status;
}

cl_int kernel_info(cl_kernel kernel, cl_kernel_info key, std::size_t room, void* to,
                   std::size_t* size) {
  const auto ask = [&](cl_kernel it) { return next.clGetKernelInfo(it, key, room, to, size); };
  const bool differs = key == CL_KERNEL_PROGRAM || key == CL_KERNEL_ATTRIBUTES;
  cl_program original = differs ? original_of(kernel) : nullptr;
  if (original == nullptr) return ask(kernel);
  if (key == CL_KERNEL_PROGRAM) return reply(&original, sizeof(cl_program), room, to, size);
  return ask_original(kernel, original, ask);
}

cl_int argument_info(cl_kernel kernel, cl_uint index, cl_kernel_arg_info key, std::size_t room,
                     void* to, std::size_t* size) {
  const auto ask = [&](cl_kernel it) {
    return next.clGetKernelArgInfo(it, index, key, room, to, size);
  };
  const cl_int status = ask(kernel);
  cl_program original = status == CL_KERNEL_ARG_INFO_NOT_AVAILABLE ? original_of(kernel) : nullptr;
  return original == nullptr ? status : ask_original(kernel, original, ask);
}

}  // namespace

bool is_from_cache(cl_program program) { return stand_in_for(program) != nullptr; }

void install_build_cache(Dispatch& table) {
  next = table;
  table.clCreateProgramWithSource = create_program;
  table.clRetainProgram = retain_program;
  table.clReleaseProgram = release_program;
  table.clBuildProgram = build;
  table.clCompileProgram = compile;
  table.clGetProgramInfo = program_info;
  table.clGetProgramBuildInfo = build_info;
  table.clCreateKernel = create_kernel;
  table.clCreateKernelsInProgram = create_kernels;
  table.clCloneKernel = clone_kernel;
  table.clRetainKernel = retain_kernel;
  table.clReleaseKernel = release_kernel;
  table.clGetKernelInfo = kernel_info;
  table.clGetKernelArgInfo = argument_info;
}

}  // namespace stoker::layer
