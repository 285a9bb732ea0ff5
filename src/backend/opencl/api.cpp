#include "backend/opencl/api.hpp"

#include <fmt/format.h>

#include "stoker/error.hpp"

namespace stoker::backend::opencl {
namespace {

std::string_view name_of(cl_int status) {
#define STOKER_NAME(code) \
  case code:              \
    return #code;
  switch (status) {
    STOKER_NAME(CL_DEVICE_NOT_AVAILABLE)
    STOKER_NAME(CL_COMPILER_NOT_AVAILABLE)
    STOKER_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE)
    STOKER_NAME(CL_OUT_OF_RESOURCES)
    STOKER_NAME(CL_OUT_OF_HOST_MEMORY)
    STOKER_NAME(CL_BUILD_PROGRAM_FAILURE)
    STOKER_NAME(CL_MISALIGNED_SUB_BUFFER_OFFSET)
    STOKER_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    STOKER_NAME(CL_INVALID_VALUE)
    STOKER_NAME(CL_INVALID_CONTEXT)
    STOKER_NAME(CL_INVALID_COMMAND_QUEUE)
    STOKER_NAME(CL_INVALID_MEM_OBJECT)
    STOKER_NAME(CL_INVALID_BINARY)
    STOKER_NAME(CL_INVALID_BUILD_OPTIONS)
    STOKER_NAME(CL_INVALID_KERNEL_NAME)
    STOKER_NAME(CL_INVALID_ARG_VALUE)
    STOKER_NAME(CL_INVALID_ARG_SIZE)
    STOKER_NAME(CL_INVALID_KERNEL_ARGS)
    STOKER_NAME(CL_INVALID_WORK_GROUP_SIZE)
    STOKER_NAME(CL_INVALID_GLOBAL_WORK_SIZE)
    STOKER_NAME(CL_INVALID_OPERATION)
    default:
      return "an error";
  }
#undef STOKER_NAME
}

}  // namespace

void fail(cl_int status, std::string_view call, std::string_view device) {
  const std::string what =
      fmt::format("{} failed on {} with {} ({})", call, device, name_of(status), status);
  if (status == CL_INVALID_ARG_SIZE)
    throw InvalidArgument(what + "; a value has another size than its parameter");
  if (status == CL_INVALID_WORK_GROUP_SIZE) throw InvalidArgument(what + "; try a smaller group");
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE) throw OutOfMemory(what);
  throw DeviceError(what +
                    "; if a kernel faulted, the device is unusable until the process ends, and "
                    "STOKER_POOL=passthrough under Oclgrind finds the access");
}

}  // namespace stoker::backend::opencl
