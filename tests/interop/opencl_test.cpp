#include <stoker/opencl.hpp>

#include "conformance/suite.hpp"

namespace {

/// A program that has its own context and queue on the device under test.
class OpenCl : public Conformance {
 protected:
  OpenCl() {
    clGetCommandQueueInfo(stoker::opencl_queue(queue), CL_QUEUE_DEVICE, sizeof(cl_device_id), &id,
                          nullptr);
    context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
    native = clCreateCommandQueue(context, id, 0, nullptr);
  }
  ~OpenCl() override {
    clReleaseCommandQueue(native);
    clReleaseContext(context);
  }

  cl_device_id id = nullptr;
  cl_context context;
  cl_command_queue native;
};

TEST_F(OpenCl, StokerAndNativeWorkShareAQueueAndBuffers) {
  std::vector<int> values{1, 2, 3};
  cl_mem own = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 12, values.data(), nullptr);
  {
    const stoker::Queue wrapped = stoker::wrap_opencl(native);
    const auto padding = wrapped.allocate<int>(1);
    const auto pooled = wrapped.allocate<int>(3);
    wrapped.launch(wrapped.device().kernel("kernel void k(global int* a, global int* b) { "
                                           "b[get_global_id(0)] = 10 * a[get_global_id(0)]; }",
                                           "k"),
                   {3}, stoker::opencl_view<int>(wrapped, own, 3), pooled);
    const auto [slab, offset] = stoker::opencl_memory(pooled);
    ASSERT_EQ(clEnqueueCopyBuffer(native, slab, own, offset, 0, 12, 0, nullptr, nullptr),
              CL_SUCCESS);
    EXPECT_TRUE(throws<stoker::InvalidArgument>([&] { return pooled.data(); }, {"opencl_memory"}));
    EXPECT_TRUE(
        throws<stoker::InvalidArgument>([&] { queue.fill(pooled, 0); }, {"another context"}));
    EXPECT_TRUE(throws<stoker::InvalidArgument>(
        [&] { return wrapped.record().seconds_since(wrapped.record()); }, {"profiling"}));
  }
  // The queue outlives its wrapper.
  ASSERT_EQ(clEnqueueReadBuffer(native, own, CL_TRUE, 0, 12, values.data(), 0, nullptr, nullptr),
            CL_SUCCESS);
  EXPECT_EQ(values, (std::vector{10, 20, 30}));
  clReleaseMemObject(own);
}

TEST_F(OpenCl, AQueueOfStokersOwnContextSharesItsDevice) {
  EXPECT_EQ(stoker::wrap_opencl(stoker::opencl_queue(queue)).device(), device);
  EXPECT_NE(stoker::wrap_opencl(native).device(), device);
}

TEST_F(OpenCl, ImagesPassAsNativeHandles) {
  std::vector<float> pixels = counting<float>(8);
  const cl_image_format format{CL_RGBA, CL_FLOAT};
  cl_image_desc shape{};
  shape.image_type = CL_MEM_OBJECT_IMAGE2D;
  shape.image_width = 2;
  shape.image_height = 1;
  cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &format, &shape,
                               pixels.data(), nullptr);
  cl_sampler sampler =
      clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, nullptr);
  const stoker::Queue wrapped = stoker::wrap_opencl(native);
  const auto out = wrapped.allocate<float>(4);
  wrapped.launch(wrapped.device().kernel("kernel void k(read_only image2d_t i, sampler_t s, global "
                                         "float4* o) { *o = read_imagef(i, s, (int2)(1, 0)); }",
                                         "k"),
                 {1}, stoker::opencl_image(image), stoker::opencl_sampler(sampler), out);
  EXPECT_EQ(wrapped.download(out), counting<float>(4, 4));
  clReleaseSampler(sampler);
  clReleaseMemObject(image);
}

TEST_F(OpenCl, AnOutOfOrderQueueIsRefused) {
  cl_command_queue unordered =
      clCreateCommandQueue(context, id, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, nullptr);
  EXPECT_TRUE(throws<stoker::InvalidArgument>([&] { return stoker::wrap_opencl(unordered); },
                                              {"out-of-order"}));
  clReleaseCommandQueue(unordered);
}

}  // namespace
