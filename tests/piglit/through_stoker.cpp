// Preloaded into piglit's cl-program-tester, this sends its programs, memory and launches through
// Stoker, to the device that STOKER_DEVICE names. piglit still reads each test and judges its
// result, and the real driver still answers its questions about the device.
//
// Stoker's OpenCL back end calls these functions too. Its calls are told apart by their handles,
// and passed on to the loader.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <stoker/stoker.hpp>

namespace {

struct Object {
  virtual ~Object() = default;
};

struct Program : Object {
  std::string text;
  std::optional<stoker::Program> built;
};

struct Kernel : Object {
  explicit Kernel(stoker::Kernel its_kernel) : kernel(std::move(its_kernel)) {}
  stoker::Kernel kernel;
  std::map<cl_uint, stoker::Argument> arguments;
};

struct Memory : Object {
  stoker::Buffer<char> buffer;
  std::optional<stoker::Image> image;
};

struct Sampler : Object {
  stoker::Sampler sampler;
};

std::mutex mutex;
/// A test is short, so none is ever freed.
auto& objects = *new std::set<const void*>;

template <class Handle>
Handle handle_for(Object* object, cl_int* status = nullptr) {
  const std::lock_guard lock(mutex);
  objects.insert(object);
  if (status != nullptr) *status = CL_SUCCESS;
  return reinterpret_cast<Handle>(object);
}

/// Null for a handle of the real driver.
template <class T = Object>
T* object_of(const void* handle) {
  const std::lock_guard lock(mutex);
  return objects.contains(handle) ? static_cast<T*>(const_cast<void*>(handle)) : nullptr;
}

const stoker::Queue& the_queue() {
  static const auto* const queue = new stoker::Queue(stoker::Device::select());
  return *queue;
}

template <class Action>
cl_int status_of(cl_int failure, const Action& action) {
  try {
    action();
    return CL_SUCCESS;
  } catch (const stoker::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return failure;
  }
}

cl_int answer(const void* value, size_t bytes, void* to, size_t* size) {
  if (to != nullptr) std::memcpy(to, value, bytes);
  if (size != nullptr) *size = bytes;
  return CL_SUCCESS;
}

/// The other options only permit a compiler more, or less, optimisation.
stoker::BuildOptions options_from(const char* text) {
  stoker::BuildOptions options;
  std::istringstream words(text == nullptr ? "" : text);
  for (std::string word; words >> word;) {
    // Fast math is the one setting under which Stoker lets a compiler flush denormals.
    if (word == "-cl-fast-relaxed-math" || word == "-cl-denorms-are-zero")
      options.math = stoker::Math::fast;
    if (!word.starts_with("-D") && !word.starts_with("-I")) continue;
    std::string value = word.substr(2);
    if (value.empty()) words >> value;
    const std::size_t equals = value.find('=');
    if (word[1] == 'I') {
      options.include_dirs.emplace_back(value);
    } else {
      options.defines[value.substr(0, equals)] =
          equals == value.npos ? "1" : value.substr(equals + 1);
    }
  }
  return options;
}

stoker::Range range_of(cl_uint dimensions, const size_t* sizes) {
  if (dimensions == 3) return {sizes[0], sizes[1], sizes[2]};
  return dimensions == 2 ? stoker::Range{sizes[0], sizes[1]} : stoker::Range{sizes[0]};
}

}  // namespace

#define LOADERS(function) reinterpret_cast<decltype(&(function))>(::dlsym(RTLD_NEXT, #function))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

// piglit makes its one context before Stoker starts.
cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* data,
                           cl_int* status) {
  if (objects.empty()) return handle_for<cl_context>(new Object, status);
  return LOADERS(clCreateContext)(properties, count, devices, notify, data, status);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int* status) {
  if (object_of(context) != nullptr) return handle_for<cl_command_queue>(new Object, status);
  return LOADERS(clCreateCommandQueue)(context, device, properties, status);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** texts,
                                     const size_t* lengths, cl_int* status) {
  if (object_of(context) == nullptr)
    return LOADERS(clCreateProgramWithSource)(context, count, texts, lengths, status);
  auto* program = new Program;
  for (cl_uint index = 0; index < count; ++index) program->text += texts[index];
  return handle_for<cl_program>(program, status);
}

cl_int clBuildProgram(cl_program handle, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  auto* program = object_of<Program>(handle);
  if (program == nullptr)
    return LOADERS(clBuildProgram)(handle, count, devices, options, notify, data);
  return status_of(CL_BUILD_PROGRAM_FAILURE, [&] {
    program->built = the_queue().device().build({program->text}, options_from(options));
    program->built->wait();
  });
}

cl_int clGetProgramBuildInfo(cl_program handle, cl_device_id device, cl_program_build_info name,
                             size_t room, void* to, size_t* size) {
  if (object_of(handle) != nullptr) return answer("", 1, to, size);
  return LOADERS(clGetProgramBuildInfo)(handle, device, name, room, to, size);
}

cl_kernel clCreateKernel(cl_program handle, const char* name, cl_int* status) {
  const auto* program = object_of<Program>(handle);
  if (program == nullptr) return LOADERS(clCreateKernel)(handle, name, status);
  cl_kernel kernel = nullptr;
  *status = status_of(CL_INVALID_KERNEL_NAME, [&] {
    kernel = handle_for<cl_kernel>(new Kernel(program->built->kernel(name)));
  });
  return kernel;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device,
                                cl_kernel_work_group_info name, size_t room, void* to,
                                size_t* size) {
  const auto* kernel = object_of<Kernel>(handle);
  if (kernel == nullptr)
    return LOADERS(clGetKernelWorkGroupInfo)(handle, device, name, room, to, size);
  const size_t most = kernel->kernel.max_group_size();
  return name == CL_KERNEL_WORK_GROUP_SIZE ? answer(&most, sizeof most, to, size)
                                           : CL_INVALID_VALUE;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                      cl_int* status) {
  if (object_of(context) == nullptr)
    return LOADERS(clCreateBuffer)(context, flags, bytes, host, status);
  auto* memory = new Memory;
  memory->buffer = the_queue().allocate<char>(bytes);
  return handle_for<cl_mem>(memory, status);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocks, size_t offset,
                            size_t bytes, const void* from, cl_uint count, const cl_event* after,
                            cl_event* event) {
  const auto* memory = object_of<Memory>(handle);
  if (memory == nullptr)
    return LOADERS(clEnqueueWriteBuffer)(queue, handle, blocks, offset, bytes, from, count, after,
                                         event);
  return status_of(CL_INVALID_VALUE, [&] {
    the_queue().upload(std::span(static_cast<const char*>(from), bytes),
                       memory->buffer.slice(offset, bytes));
  });
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocks, size_t offset,
                           size_t bytes, void* to, cl_uint count, const cl_event* after,
                           cl_event* event) {
  const auto* memory = object_of<Memory>(handle);
  if (memory == nullptr)
    return LOADERS(clEnqueueReadBuffer)(queue, handle, blocks, offset, bytes, to, count, after,
                                        event);
  return status_of(CL_INVALID_VALUE, [&] {
    the_queue().download(memory->buffer.slice(offset, bytes), {static_cast<char*>(to), bytes});
  });
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info name, size_t room, void* to, size_t* size) {
  const auto* memory = object_of<Memory>(handle);
  if (memory == nullptr) return LOADERS(clGetMemObjectInfo)(handle, name, room, to, size);
  const cl_mem_object_type type = memory->image ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_BUFFER;
  if (name == CL_MEM_TYPE) return answer(&type, sizeof type, to, size);
  const size_t bytes = memory->buffer.size();
  return name == CL_MEM_SIZE ? answer(&bytes, sizeof bytes, to, size) : CL_INVALID_VALUE;
}

// piglit's tests have only 2D images, and copy them whole.
cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                     const cl_image_desc* shape, void* host, cl_int* status) {
  if (object_of(context) == nullptr)
    return LOADERS(clCreateImage)(context, flags, format, shape, host, status);
  cl_mem made = nullptr;
  *status = status_of(CL_INVALID_IMAGE_DESCRIPTOR, [&] {
    if (shape->image_type != CL_MEM_OBJECT_IMAGE2D) throw stoker::Error("the image is not 2D");
    auto memory = std::make_unique<Memory>();
    memory->image = the_queue().allocate_image(
        stoker::ImageType::image2d, {shape->image_width, shape->image_height},
        {static_cast<stoker::ChannelOrder>(format->image_channel_order),
         static_cast<stoker::ChannelType>(format->image_channel_data_type)});
    made = handle_for<cl_mem>(memory.release());
  });
  return made;
}

cl_int clGetImageInfo(cl_mem handle, cl_image_info name, size_t room, void* to, size_t* size) {
  const auto* memory = object_of<Memory>(handle);
  if (memory == nullptr) return LOADERS(clGetImageInfo)(handle, name, room, to, size);
  const std::map<cl_image_info, size_t> sizes{{CL_IMAGE_WIDTH, memory->image->size()[0]},
                                              {CL_IMAGE_HEIGHT, memory->image->size()[1]},
                                              {CL_IMAGE_DEPTH, 0},
                                              {CL_IMAGE_ARRAY_SIZE, 0}};
  return sizes.contains(name) ? answer(&sizes.at(name), sizeof(size_t), to, size)
                              : CL_INVALID_VALUE;
}

cl_int clEnqueueWriteImage(cl_command_queue queue, cl_mem handle, cl_bool blocks,
                           const size_t* origin, const size_t* region, size_t row, size_t slice,
                           const void* from, cl_uint count, const cl_event* after,
                           cl_event* event) {
  const auto* memory = object_of<Memory>(handle);
  if (memory == nullptr) {
    return LOADERS(clEnqueueWriteImage)(queue, handle, blocks, origin, region, row, slice, from,
                                        count, after, event);
  }
  const stoker::Image& image = *memory->image;
  return status_of(CL_INVALID_VALUE, [&] {
    the_queue().upload(std::span(static_cast<const char*>(from), image.size_bytes()), image);
  });
}

cl_int clEnqueueReadImage(cl_command_queue queue, cl_mem handle, cl_bool blocks,
                          const size_t* origin, const size_t* region, size_t row, size_t slice,
                          void* to, cl_uint count, const cl_event* after, cl_event* event) {
  const auto* memory = object_of<Memory>(handle);
  if (memory == nullptr) {
    return LOADERS(clEnqueueReadImage)(queue, handle, blocks, origin, region, row, slice, to, count,
                                       after, event);
  }
  const stoker::Image& image = *memory->image;
  return status_of(CL_INVALID_VALUE, [&] {
    the_queue().download(image, std::span(static_cast<char*>(to), image.size_bytes()));
  });
}

cl_sampler clCreateSampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
                           cl_filter_mode filter, cl_int* status) {
  if (object_of(context) == nullptr)
    return LOADERS(clCreateSampler)(context, normalized, addressing, filter, status);
  auto* made = new Sampler;
  made->sampler = {static_cast<stoker::Addressing>(addressing - CL_ADDRESS_NONE),
                   static_cast<stoker::Filter>(filter - CL_FILTER_NEAREST), normalized != 0};
  return handle_for<cl_sampler>(made, status);
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t bytes, const void* value) {
  auto* kernel = object_of<Kernel>(handle);
  if (kernel == nullptr) return LOADERS(clSetKernelArg)(handle, index, bytes, value);
  if (index >= kernel->kernel.parameters().size()) return CL_INVALID_ARG_INDEX;
  const stoker::ParameterKind kind = kernel->kernel.parameters()[index].kind;
  if (kind == stoker::ParameterKind::local) {
    kernel->arguments.insert_or_assign(index, stoker::Local{bytes});
  } else if (kind == stoker::ParameterKind::buffer) {
    const auto* memory =
        value == nullptr ? nullptr : object_of<Memory>(*static_cast<const cl_mem*>(value));
    kernel->arguments.insert_or_assign(
        index, memory == nullptr ? stoker::View<char>() : memory->buffer.view());
  } else if (kind == stoker::ParameterKind::handle) {
    const Object* object = object_of(*static_cast<void* const*>(value));
    if (const auto* sampler = dynamic_cast<const Sampler*>(object)) {
      kernel->arguments.insert_or_assign(index, sampler->sampler);
    } else {
      kernel->arguments.insert_or_assign(index, *static_cast<const Memory*>(object)->image);
    }
  } else {
    kernel->arguments.insert_or_assign(index, stoker::Argument::from_bytes(value, bytes));
  }
  return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint dimensions,
                              const size_t* offset, const size_t* items, const size_t* group,
                              cl_uint count, const cl_event* after, cl_event* event) {
  const auto* kernel = object_of<Kernel>(handle);
  if (kernel == nullptr) {
    return LOADERS(clEnqueueNDRangeKernel)(queue, handle, dimensions, offset, items, group, count,
                                           after, event);
  }
  if (event != nullptr) *event = handle_for<cl_event>(new Object);
  std::vector<stoker::Argument> arguments;
  for (const auto& [index, argument] : kernel->arguments) arguments.push_back(argument);
  stoker::Range range = range_of(dimensions, items);
  if (offset != nullptr) range = range.starting_at(range_of(dimensions, offset));
  // OpenCL leaves the group to the driver. Stoker chooses none for a kernel that can see it.
  if (group == nullptr && kernel->kernel.depends_on_groups()) group = items;
  return status_of(CL_INVALID_OPERATION, [&] {
    if (group == nullptr) return the_queue().launch_list(kernel->kernel, range, arguments);
    the_queue().launch_list(kernel->kernel, range, stoker::Group(range_of(dimensions, group)),
                            arguments);
  });
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  if (count == 0 || object_of(events[0]) == nullptr) return LOADERS(clWaitForEvents)(count, events);
  return status_of(CL_INVALID_OPERATION, [] { the_queue().finish(); });
}

#define NOTHING_TO_DO(function, Handle)                                           \
  cl_int function(Handle handle) {                                                \
    return object_of(handle) != nullptr ? CL_SUCCESS : LOADERS(function)(handle); \
  }
NOTHING_TO_DO(clFinish, cl_command_queue)
NOTHING_TO_DO(clReleaseCommandQueue, cl_command_queue)
NOTHING_TO_DO(clReleaseContext, cl_context)
NOTHING_TO_DO(clReleaseKernel, cl_kernel)
NOTHING_TO_DO(clReleaseMemObject, cl_mem)
NOTHING_TO_DO(clReleaseProgram, cl_program)
NOTHING_TO_DO(clReleaseSampler, cl_sampler)
NOTHING_TO_DO(clRetainKernel, cl_kernel)

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
