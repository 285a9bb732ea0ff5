#pragma once

#include "language/target.hpp"

namespace stoker::backend::cuda {

/// What the front end writes for on a GPU of this architecture, such as 90.
inline language::Target target_for(int architecture) {
  return {.is_cuda = true,
          .has_pointers = true,
          .kind = DeviceKind::gpu,
          .ptx_architecture = architecture,
          .sub_group_size = 32,
          .has_exact_division = true,
          .extensions = {"cl_khr_fp64", "cl_khr_byte_addressable_store",
                         "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
                         "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
                         "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"}};
}

}  // namespace stoker::backend::cuda
