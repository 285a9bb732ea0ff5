#include <cuda.h>

#include <cstdlib>
#include <vector>

#include "peers/bare_hello.hpp"

namespace {

void check(CUresult result) {
  if (result != CUDA_SUCCESS) std::exit(1);
}

}  // namespace

int main(int /*argc*/, char** argv) {
  check(cuInit(0));
  CUcontext context = nullptr;
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, read_binary(argv[1]).data()));
  CUfunction twice = nullptr;
  check(cuModuleGetFunction(&twice, module, kSymbol));

  const std::vector<int> host(kCount, 21);
  CUdeviceptr data = 0;
  check(cuMemAlloc(&data, kCount * sizeof(int)));
  check(cuMemcpyHtoD(data, host.data(), kCount * sizeof(int)));
  Hidden hidden;
  std::array<void*, 2> arguments{&data, &hidden};
  check(cuLaunchKernel(twice, kGroups, 1, 1, kGroup, 1, 1, 0, nullptr, arguments.data(), nullptr));
  std::vector<int> result(kCount);
  check(cuMemcpyDtoH(result.data(), data, kCount * sizeof(int)));
  return result.back() == 42 ? 0 : 1;
}
