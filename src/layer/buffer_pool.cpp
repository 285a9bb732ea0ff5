// Follows the program's contexts, queues and buffers, and decides which buffers go to a
// ContextPool.

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <type_traits>
#include <unordered_map>

#include "layer/context_pool.hpp"
#include "layer/savings.hpp"

namespace stoker::layer {
namespace {

Dispatch next;

using PoolPointer = std::shared_ptr<ContextPool>;

/// The handles of one type that concern the pool, with the number of the program's references.
template <class Handle>
class Handles {
 public:
  struct Record {
    PoolPointer pool;
    ContextPool::Buffer buffer{};  ///< of a buffer
    bool is_reused = false;        ///< likewise
    cl_uint references = 1;
  };

  void add(Handle handle, Record record) {
    const std::lock_guard lock(mutex_);
    records_.emplace(handle, std::move(record));
  }

  std::optional<Record> find(Handle handle) {
    const std::lock_guard lock(mutex_);
    const auto found = records_.find(handle);
    return found == records_.end() ? std::nullopt : std::optional(found->second);
  }

  void retain(Handle handle) {
    const std::lock_guard lock(mutex_);
    if (const auto found = records_.find(handle); found != records_.end())
      ++found->second.references;
  }

  /// Returns the record if the reference was the last, or if `all` go.
  std::optional<Record> release(Handle handle, bool all = false) {
    const std::lock_guard lock(mutex_);
    const auto found = records_.find(handle);
    if (found == records_.end() || (--found->second.references != 0 && !all)) return std::nullopt;
    return std::move(records_.extract(found).mapped());
  }

  std::vector<PoolPointer> pools() {
    const std::lock_guard lock(mutex_);
    std::vector<PoolPointer> all;
    for (const auto& [handle, record] : records_) all.push_back(record.pool);
    return all;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<Handle, Record> records_;
};

auto& contexts = *new Handles<cl_context>;
auto& queues = *new Handles<cl_command_queue>;
auto& buffers = *new Handles<cl_mem>;
std::atomic<bool> is_stopped{false};

template <auto kEntry, class... Arguments>
cl_context create_context(Arguments... arguments) {
  cl_context context = (next.*kEntry)(arguments...);
  if (context == nullptr || is_stopped) return context;
  std::size_t memory = SIZE_MAX;
  for (auto* device : query_list<cl_device_id>(next.clGetContextInfo, context, CL_CONTEXT_DEVICES))
    memory = std::min(memory,
                      query<std::size_t>(next.clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_SIZE));
  constexpr std::size_t kIdleShare = 8;
  contexts.add(context, {std::make_shared<ContextPool>(next, memory / kIdleShare)});
  return context;
}

/// Idle buffers would keep the context alive, and its destructor callbacks from running. Each queue
/// counts as a reference, since a program may hold its context through that alone.
void drop_reference(cl_context context) {
  if (const auto last = contexts.release(context)) last->pool->close();
}

cl_int release_context(cl_context context) {
  drop_reference(context);
  return next.clReleaseContext(context);
}

template <auto kEntry, class... Rest>
cl_command_queue create_queue(cl_context context, Rest... rest) {
  cl_command_queue queue = (next.*kEntry)(context, rest...);
  const auto owner = queue == nullptr ? std::nullopt : contexts.find(context);
  if (!owner) return queue;
  const auto flags = query<cl_bitfield>(next.clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES);
  // A kernel ends only after all that it has put on a queue of the device's own.
  if ((flags & CL_QUEUE_ON_DEVICE) != 0) return queue;
  owner->pool->add_queue(queue, (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0);
  queues.add(queue, {owner->pool});
  contexts.retain(context);
  return queue;
}

cl_int release_queue(cl_command_queue queue) {
  if (const auto last = queues.release(queue)) {
    last->pool->remove_queue(queue);
    drop_reference(query<cl_context>(next.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT));
  }
  return next.clReleaseCommandQueue(queue);
}

/// For a queue that the pool cannot follow. What it has handed on already must first be safe.
void stop(const PoolPointer& pool) {
  pool->close();
  pool->stop_relying_on_order();
}

/// A program can get a released queue back from one of its events.
cl_int retain_queue(cl_command_queue queue) {
  queues.retain(queue);
  if (!queues.find(queue)) {
    auto* context = query<cl_context>(next.clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT);
    if (const auto owner = contexts.find(context)) stop(owner->pool);
  }
  return next.clRetainCommandQueue(queue);
}

/// The driver's count would include the pool's own reference, and on some drivers its markers.
cl_int queue_info(cl_command_queue queue, cl_command_queue_info key, std::size_t room, void* to,
                  std::size_t* size) {
  const auto record = key == CL_QUEUE_REFERENCE_COUNT ? queues.find(queue) : std::nullopt;
  if (record) return reply(&record->references, sizeof(cl_uint), room, to, size);
  return next.clGetCommandQueueInfo(queue, key, room, to, size);
}

cl_event create_user_event(cl_context context, cl_int* error) {
  if (const auto owner = contexts.find(context)) owner->pool->stop_relying_on_order();
  return next.clCreateUserEvent(context, error);
}

/// OpenCL 1.0 could make a queue run out of order after it was made.
template <class... Rest>
cl_int set_queue_property(cl_command_queue queue, Rest... rest) {
  if (const auto owner = queues.find(queue)) owner->pool->stop_relying_on_order();
  return next.clSetCommandQueueProperty(queue, rest...);
}

/// Some extensions make queues, or hold buffers, where the layer cannot see it.
template <auto kEntry, class... Arguments>
void* extension_function(Arguments... arguments) {
  void* address = (next.*kEntry)(arguments...);
  const std::string_view name =
      address == nullptr ? "" : std::get<const char*>(std::tuple(arguments...));
  if (std::ranges::any_of(std::array{"Command", "Buffer", "Image", "Semaphore"},
                          [&](const char* word) { return name.find(word) != name.npos; })) {
    is_stopped = true;
    for (const PoolPointer& pool : contexts.pools()) stop(pool);
  }
  return address;
}

/// Idle buffers must never be why memory runs out. Drivers that allocate at a buffer's first use
/// report that from the command, so commands are tried again too.
template <auto kEntry, class... Arguments>
auto with_room(Arguments... arguments) {
  const auto result = (next.*kEntry)(arguments...);
  bool has_failed = false;
  if constexpr (std::is_pointer_v<decltype(result)>) {
    has_failed = result == nullptr;
  } else {
    has_failed = result == CL_MEM_OBJECT_ALLOCATION_FAILURE || result == CL_OUT_OF_RESOURCES ||
                 result == CL_OUT_OF_HOST_MEMORY;
  }
  if (!has_failed) return result;
  bool has_freed = false;
  for (const PoolPointer& pool : contexts.pools()) has_freed |= pool->trim();
  return has_freed ? (next.*kEntry)(arguments...) : result;
}

template <auto... kEntries>
void retry_with_room(Dispatch& table) {
  ((table.*kEntries = with_room<kEntries>), ...);
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host,
                     cl_int* error) {
  constexpr cl_mem_flags kAccess = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY |
                                   CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY |
                                   CL_MEM_HOST_NO_ACCESS;
  const bool is_plain = host == nullptr && (flags & ~kAccess) == 0;
  const auto owner = is_plain ? contexts.find(context) : std::nullopt;
  if (const auto idle = owner ? owner->pool->take(bytes, flags) : std::nullopt) {
    buffers.add(idle->handle, {owner->pool, *idle, true});
    count(&Savings::buffers_reused);
    count(&Savings::buffer_nanoseconds, idle->nanoseconds);
    if (error != nullptr) *error = CL_SUCCESS;
    return idle->handle;
  }
  const std::int64_t start = now();
  cl_mem buffer = with_room<&Dispatch::clCreateBuffer>(context, flags, bytes, host, error);
  if (buffer == nullptr) return nullptr;
  count(&Savings::buffers_made);
  if (owner) buffers.add(buffer, {owner->pool, {buffer, bytes, flags, now() - start}});
  return buffer;
}

cl_int release_buffer(cl_mem buffer) {
  const auto last = buffers.release(buffer);
  if (!last || query<cl_uint>(next.clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT) != 0)
    return next.clReleaseMemObject(buffer);
  last->pool->give(last->buffer);
  return CL_SUCCESS;
}

/// Some drivers count queued commands among a buffer's references, those of an earlier owner too.
cl_int buffer_info(cl_mem buffer, cl_mem_info key, std::size_t room, void* to, std::size_t* size) {
  const auto record = key == CL_MEM_REFERENCE_COUNT ? buffers.find(buffer) : std::nullopt;
  if (record && record->is_reused)
    return reply(&record->references, sizeof(cl_uint), room, to, size);
  return next.clGetMemObjectInfo(buffer, key, room, to, size);
}

/// A buffer that something else refers to, or whose end the program awaits, is left to the driver.
template <auto kEntry, class... Rest>
auto leave_alone(cl_mem buffer, Rest... rest) {
  buffers.release(buffer, true);
  return (next.*kEntry)(buffer, rest...);
}

template <auto kEntry, class... Arguments>
cl_mem create_image(Arguments... arguments) {
  const auto* description = std::get<const cl_image_desc*>(std::tuple(arguments...));
  if (description != nullptr) buffers.release(description->buffer, true);
  return with_room<kEntry>(arguments...);
}

}  // namespace

void install_buffer_pool(Dispatch& table) {
  // The file's presence tells `stoker profile` that the layer was loaded.
  savings();
  next = table;
  table.clCreateContext = create_context<&Dispatch::clCreateContext>;
  table.clCreateContextFromType = create_context<&Dispatch::clCreateContextFromType>;
  table.clRetainContext = [](cl_context context) {
    contexts.retain(context);
    return next.clRetainContext(context);
  };
  table.clReleaseContext = release_context;
  table.clCreateCommandQueue = create_queue<&Dispatch::clCreateCommandQueue>;
  table.clCreateCommandQueueWithProperties =
      create_queue<&Dispatch::clCreateCommandQueueWithProperties>;
  table.clRetainCommandQueue = retain_queue;
  table.clReleaseCommandQueue = release_queue;
  table.clGetCommandQueueInfo = queue_info;
  table.clSetCommandQueueProperty = set_queue_property;
  table.clCreateUserEvent = create_user_event;
  table.clGetExtensionFunctionAddress =
      extension_function<&Dispatch::clGetExtensionFunctionAddress>;
  table.clGetExtensionFunctionAddressForPlatform =
      extension_function<&Dispatch::clGetExtensionFunctionAddressForPlatform>;
  table.clCreateBuffer = create_buffer;
  table.clRetainMemObject = [](cl_mem buffer) {
    buffers.retain(buffer);
    return next.clRetainMemObject(buffer);
  };
  table.clReleaseMemObject = release_buffer;
  table.clGetMemObjectInfo = buffer_info;
  table.clCreateSubBuffer = leave_alone<&Dispatch::clCreateSubBuffer>;
  table.clSetMemObjectDestructorCallback = leave_alone<&Dispatch::clSetMemObjectDestructorCallback>;
  table.clCreateImage = create_image<&Dispatch::clCreateImage>;
  table.clCreateImageWithProperties = create_image<&Dispatch::clCreateImageWithProperties>;
  retry_with_room<
      &Dispatch::clCreateBufferWithProperties, &Dispatch::clCreateImage2D,
      &Dispatch::clCreateImage3D, &Dispatch::clSVMAlloc, &Dispatch::clEnqueueNDRangeKernel,
      &Dispatch::clEnqueueTask, &Dispatch::clEnqueueReadBuffer, &Dispatch::clEnqueueWriteBuffer,
      &Dispatch::clEnqueueReadBufferRect, &Dispatch::clEnqueueWriteBufferRect,
      &Dispatch::clEnqueueCopyBuffer, &Dispatch::clEnqueueCopyBufferRect,
      &Dispatch::clEnqueueFillBuffer, &Dispatch::clEnqueueMapBuffer, &Dispatch::clEnqueueReadImage,
      &Dispatch::clEnqueueWriteImage, &Dispatch::clEnqueueCopyImage, &Dispatch::clEnqueueFillImage,
      &Dispatch::clEnqueueMapImage, &Dispatch::clEnqueueCopyImageToBuffer,
      &Dispatch::clEnqueueCopyBufferToImage, &Dispatch::clEnqueueMigrateMemObjects>(table);
}

}  // namespace stoker::layer
