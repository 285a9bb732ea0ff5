#include <cuda/__execution/determinism.h>
#include <cuda/__execution/require.h>
#include <cub/cub.cuh>

#include <numeric>
#include <stdexcept>

#include "peers/bare_algorithms.hpp"

namespace {

using stoker::bench::Job;
using stoker::bench::kBins;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

struct TwiceAndOne {
  __device__ float operator()(float x) const { return 2 * x + 1; }
};

struct BelowHalf {
  __device__ bool operator()(float x) const { return x < 0.5F; }
};

class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() { cudaFree(start_); }

  void reserve(std::size_t bytes) {
    if (bytes <= bytes_) return;
    check(cudaFree(start_));
    start_ = nullptr;
    check(cudaMalloc(&start_, bytes));
    bytes_ = bytes;
  }
  template <class T>
  void upload(std::span<const T> from) {
    reserve(from.size_bytes());
    check(cudaMemcpy(start_, from.data(), from.size_bytes(), cudaMemcpyHostToDevice));
  }
  template <class T>
  T* as() const {
    return static_cast<T*>(start_);
  }

 private:
  void* start_ = nullptr;
  std::size_t bytes_ = 0;
};

/// Each call has its temporary memory ready, 32-bit counts, and for a sort a double buffer.
class Cub : public stoker::bench::BareAlgorithms {
 public:
  explicit Cub(const char* pci_address) {
    int device = 0;
    check(cudaDeviceGetByPCIBusId(&device, pci_address));
    check(cudaSetDevice(device));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    // The reproducible sum takes its memory from this pool, which must then keep it between calls.
    cudaMemPool_t pool = nullptr;
    std::uint64_t keep_all = UINT64_MAX;
    check(cudaDeviceGetDefaultMemPool(&pool, device));
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  }

  std::string name() const override {
    return "CUB " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION);
  }
  bool can(Job /*job*/) const override { return true; }

  void load(std::span<const float> floats, std::span<const std::uint32_t> keys) override {
    count_ = static_cast<int>(floats.size());
    std::vector<std::uint32_t> positions(keys.size());
    std::iota(positions.begin(), positions.end(), 0U);
    floats_.upload(floats);
    unsorted_keys_.upload(keys);
    positions_.upload(std::span<const std::uint32_t>(positions));
    for (Memory& memory : work_) memory.reserve(floats.size_bytes() + kBins * sizeof(int));
    check(cudaDeviceSynchronize());
  }

  void prepare(Job job) override {
    const std::size_t bytes = count_ * sizeof(std::uint32_t);
    keys_ = {work_[0].as<std::uint32_t>(), work_[1].as<std::uint32_t>()};
    values_ = {work_[2].as<std::uint32_t>(), work_[3].as<std::uint32_t>()};
    if (job == Job::sort || job == Job::sort_pairs) {
      check(cudaMemcpyAsync(keys_.Current(), unsorted_keys_.as<void>(), bytes, cudaMemcpyDefault,
                            stream_));
      check(cudaMemcpyAsync(values_.Current(), positions_.as<void>(), bytes, cudaMemcpyDefault,
                            stream_));
    }
    asked_bytes_ = 0;
    if (job != Job::transform && job != Job::reproducible_sum) check(call(job, nullptr));
    temporary_.reserve(asked_bytes_ + 1);
    second_buffer_bytes_ = job == Job::sort ? bytes : job == Job::sort_pairs ? 2 * bytes : 0;
    check(cudaStreamSynchronize(stream_));
  }

  void run(Job job) override {
    check(call(job, temporary_.as<void>()));
    check(cudaStreamSynchronize(stream_));
  }

  std::vector<std::uint32_t> result(Job job) override {
    int count = count_;
    if (job == Job::sum || job == Job::reproducible_sum) count = 1;
    if (job == Job::histogram) count = kBins;
    if (job == Job::select)
      check(cudaMemcpy(&count, work_[1].as<int>(), sizeof count, cudaMemcpyDefault));
    std::vector<std::uint32_t> bits(count);
    const std::uint32_t* from = job == Job::sort_pairs ? values_.Current() : keys_.Current();
    check(cudaMemcpy(bits.data(), from, bits.size() * sizeof bits[0], cudaMemcpyDefault));
    return bits;
  }

  std::size_t temporary_bytes() override { return asked_bytes_ + second_buffer_bytes_; }

 private:
  cudaError_t call(Job job, void* temporary) {
    const float* in = floats_.as<float>();
    float* out = work_[0].as<float>();
    std::size_t& bytes = asked_bytes_;
    switch (job) {
      case Job::transform:
        return cub::DeviceTransform::Transform(in, out, count_, TwiceAndOne{}, stream_);
      case Job::sum:
        return cub::DeviceReduce::Sum(temporary, bytes, in, out, count_, stream_);
      case Job::reproducible_sum:
        return cub::DeviceReduce::Sum(
            in, out, count_,
            cuda::std::execution::env{
                cuda::stream_ref{stream_},
                cuda::execution::require(cuda::execution::determinism::gpu_to_gpu)});
      case Job::scan:
        return cub::DeviceScan::InclusiveSum(temporary, bytes, in, out, count_, stream_);
      case Job::select:
        return cub::DeviceSelect::If(temporary, bytes, in, out, work_[1].as<int>(), count_,
                                     BelowHalf{}, stream_);
      case Job::histogram:
        return cub::DeviceHistogram::HistogramEven(temporary, bytes, in, work_[0].as<int>(),
                                                   kBins + 1, 0.0F, 1.0F, count_, stream_);
      case Job::sort:
        return cub::DeviceRadixSort::SortKeys(temporary, bytes, keys_, count_, 0, 32, stream_);
      case Job::sort_pairs:
        return cub::DeviceRadixSort::SortPairs(temporary, bytes, keys_, values_, count_, 0, 32,
                                               stream_);
    }
    return cudaErrorInvalidValue;
  }

  cudaStream_t stream_ = nullptr;
  int count_ = 0;
  Memory floats_, unsorted_keys_, positions_, temporary_;
  Memory work_[4];
  cub::DoubleBuffer<std::uint32_t> keys_, values_;
  std::size_t asked_bytes_ = 0;
  std::size_t second_buffer_bytes_ = 0;
};

}  // namespace

extern "C" [[gnu::visibility("default")]] stoker::bench::BareAlgorithms* stoker_peer(
    const char* device) {
  return new Cub(device);
}
