#pragma once

#include <memory>
#include <string>

#include "backend/sycl/api.hpp"

/// DPC++ cannot build OpenCL C for an NVIDIA GPU. Its CUDA adapter works in the device's primary
/// context, as Stoker's CUDA plug-in does. So that plug-in builds the kernels, and puts Stoker's
/// commands on the stream of the SYCL queue. Memory is still SYCL's own USM.
namespace stoker::backend::dpcpp {

/// Both are null if SYCL does not drive the device through CUDA, or the plug-in was not built.
const Description* cuda_description(const sycl::device& device);
Context* cuda_context(const sycl::device& device);

/// The CUDA plug-in's queue for a CUstream.
std::unique_ptr<Queue> adopt_cuda_stream(void* stream);

/// A kernel of the CUDA plug-in, which a launch can keep alive while SYCL holds the launch back.
struct SharedKernel : Kernel {
  struct Loaded {
    std::shared_ptr<Module> module;
    std::unique_ptr<Kernel> kernel;
  };
  std::shared_ptr<const Loaded> loaded;
};

/// The same module, whose kernels are SharedKernels.
std::shared_ptr<Module> share_cuda_module(std::shared_ptr<Module> module);

/// For an in-order queue of a device that has a `cuda_context`. `device` must outlive it.
std::unique_ptr<Queue> make_cuda_queue(sycl::queue queue, const std::string& device);

}  // namespace stoker::backend::dpcpp
