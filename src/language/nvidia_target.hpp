#pragma once

#include "language/target.hpp"

namespace stoker::language {

/// CUDA C++ for a GPU of this architecture, such as 90. It has the local memory that every
/// architecture gives a group; a back end that has the GPU at hand puts in the true amount.
inline Target nvidia_target(int architecture) {
  return {
      .dialect = Dialect::cuda_cpp,
      .instructions = {Vendor::nvidia, architecture},
      .features = {
          .kind = DeviceKind::gpu,
          .has_pointers = true,
          .sub_group_size = 32,
          .max_group_size = 1024,
          .local_memory_bytes = 49152,
          .has_images = true,
          .has_exact_division = true,
          .extensions = {"cl_khr_fp64", "cl_khr_byte_addressable_store", "cl_khr_3d_image_writes",
                         "cl_khr_global_int32_base_atomics", "cl_khr_global_int32_extended_atomics",
                         "cl_khr_local_int32_base_atomics", "cl_khr_local_int32_extended_atomics",
                         "cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"}}};
}

}  // namespace stoker::language
