// The uses of <stoker/opencl.hpp>.

#include <cassert>
#include <iostream>
#include <stoker/opencl.hpp>

int main() try {
  const stoker::Queue own{stoker::Device::select("opencl")};
  cl_context context = nullptr;
  clGetCommandQueueInfo(stoker::opencl_queue(own), CL_QUEUE_CONTEXT, sizeof(cl_context),
                        static_cast<void*>(&context), nullptr);

  // Use of: opencl_queue, wrap_opencl
  cl_command_queue native = stoker::opencl_queue(own);
  const stoker::Queue queue = stoker::wrap_opencl(native);

  // Use of: opencl_view, opencl_memory
  cl_mem mine = clCreateBuffer(context, CL_MEM_READ_WRITE, 400, nullptr, nullptr);
  const stoker::View<int> view = stoker::opencl_view<int>(queue, mine, 100);
  const auto [slab, offset] = stoker::opencl_memory(view.slice(10, 10));
  assert(slab == mine && offset == 40);

  // Use of: opencl_image, opencl_sampler
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  cl_image_desc size{};
  size.image_type = CL_MEM_OBJECT_IMAGE1D;
  size.image_width = 64;
  cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY, &format, &size, nullptr, nullptr);
  cl_sampler sampler =
      clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, nullptr);
  const auto look = queue.device().kernel("kernel void look(image1d_t in, sampler_t s) {}", "look");
  queue.launch(look, {64}, stoker::opencl_image(image), stoker::opencl_sampler(sampler));
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
