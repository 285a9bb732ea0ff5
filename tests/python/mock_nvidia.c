// NVIDIA's drivers for one GPU, as far as a build needs them. MOCK_ARCHITECTURE and MOCK_DRIVER
// give the GPU's compute capability and the driver's release. Nothing runs on it; it prints what it
// is asked to load and to wait for. conftest.py defines the rest of the driver's functions as no-ops.

#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char kUuid[16] = "the one mock GPU";

CUresult cuDriverGetVersion(int* release) {
  *release = atoi(getenv("MOCK_DRIVER"));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = 1;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  memcpy(uuid->bytes, kUuid, sizeof kUuid);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  *bytes = 1 << 30;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  const int architecture = atoi(getenv("MOCK_ARCHITECTURE"));
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? architecture / 10
           : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? architecture % 10
           : which == CU_DEVICE_ATTRIBUTE_INTEGRATED               ? 0
                                                                   : 32;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free_bytes, size_t* bytes) {
  *free_bytes = *bytes = 1 << 30;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  static CUdeviceptr next = 1UL << 40;
  if (bytes > 1 << 30) return CUDA_ERROR_OUT_OF_MEMORY;
  *address = next += 1 << 30;
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  static size_t next = 100;
  *stream = (CUstream)next++;
  return CUDA_SUCCESS;
}

// An event holds the stream on which it was last recorded.
CUresult cuEventCreate(CUevent* event, unsigned flags) {
  *event = calloc(1, sizeof(CUstream));
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  *(CUstream*)event = stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  fprintf(stderr, "order: %zu follows %zu\n", (size_t)stream, *(size_t*)event);
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  fputs("order: the host follows every stream\n", stderr);
  return CUDA_SUCCESS;
}

// The sizes of a kernel's parameters are not known here.
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  return CUDA_ERROR_INVALID_VALUE;
}

// NVRTC 13 asks the driver for its cache this way, and crashes if the function is missing.
CUresult cuGetExportTable(const void** table, const CUuuid* id) { return CUDA_ERROR_NOT_SUPPORTED; }

static int print_if_nvrtc(struct dl_phdr_info* library, size_t size, void* unused) {
  const char* name = strstr(library->dlpi_name, "libnvrtc.so.");
  if (name != NULL) fprintf(stderr, "mock: in the process is %.14s\n", name);
  return 0;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  char architecture[16] = "";
  if (memcmp(image, ELFMAG, SELFMAG) == 0) {
    fputs("mock: loads machine code\n", stderr);
  } else if (sscanf(strstr(image, "\n.target "), "\n.target %15s", architecture) == 1) {
    fprintf(stderr, "mock: loads PTX for %s\n", architecture);
  }
  dl_iterate_phdr(print_if_nvrtc, NULL);
  return CUDA_SUCCESS;
}

// With this library in LD_PRELOAD, an OpenCL device poses as the same GPU.
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info key, size_t size, void* value,
                       size_t* true_size) {
  const cl_device_type type = CL_DEVICE_TYPE_GPU;
  const cl_bool is_unified = CL_FALSE;
  const struct {
    cl_device_info key;
    const void* value;
    size_t size;
  } answers[] = {{CL_DEVICE_TYPE, &type, sizeof type},
                 {CL_DEVICE_HOST_UNIFIED_MEMORY, &is_unified, sizeof is_unified},
                 {CL_DEVICE_EXTENSIONS, "cl_khr_device_uuid", sizeof "cl_khr_device_uuid"},
                 {CL_DEVICE_UUID_KHR, kUuid, sizeof kUuid}};
  for (size_t at = 0; at < sizeof answers / sizeof *answers; ++at) {
    if (answers[at].key != key) continue;
    if (true_size != NULL) *true_size = answers[at].size;
    if (value != NULL) memcpy(value, answers[at].value, answers[at].size);
    return CL_SUCCESS;
  }
  __typeof__(&clGetDeviceInfo) ask = dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), "clGetDeviceInfo");
  return ask(device, key, size, value, true_size);
}
