// A stand-in for NCCL, beside the CUDA plug-in that runs on the host. Its ranks pass files to each
// other, in a folder under TMPDIR, and a call returns when its work is done or has been aborted.

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

namespace {

namespace fs = std::filesystem;

using UniqueId = std::array<char, 128>;
constexpr std::array<std::size_t, 9> kTypeBytes{1, 1, 4, 4, 8, 8, 2, 4, 8};
/// The last rank never does its part of a call of this size, as if its device were stuck.
constexpr std::size_t kStuckBytes = 1234 * sizeof(int);

struct Comm {
  /// Every rank's bytes, one after another. They are zeros after an abort.
  std::string exchange(const void* own, std::size_t bytes) {
    const auto file = [&, call = ++calls](int of) {
      return folder / (std::to_string(call) + "-" + std::to_string(of));
    };
    std::string all(bytes * size, 0);
    if (bytes == kStuckBytes && rank + 1 == size) return all;
    const fs::path unfinished = folder / std::to_string(rank);
    std::ofstream(unfinished).write(static_cast<const char*>(own), static_cast<long>(bytes));
    fs::rename(unfinished, file(rank));
    for (int other = 0; other < size; ++other) {
      while (!fs::exists(file(other)) && !is_aborted)
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      std::ifstream(file(other)).read(&all[bytes * other], static_cast<long>(bytes));
    }
    return all;
  }

  fs::path folder;
  int size;
  int rank;
  int calls = 0;
  std::atomic<bool> is_aborted = false;
};

template <class T>
void combine(const std::string& all, void* to, std::size_t first, std::size_t count, int reduction,
             int ranks) {
  std::vector<T> values(all.size() / sizeof(T));
  std::memcpy(values.data(), all.data(), all.size());
  const std::size_t each = values.size() / ranks;
  for (std::size_t at = first; at < first + count; ++at) {
    T result = values[at];
    for (std::size_t other = at + each; other < values.size(); other += each) {
      if (reduction == 0) result += values[other];
      if (reduction == 2) result = std::max(result, values[other]);
      if (reduction == 3) result = std::min(result, values[other]);
    }
    static_cast<T*>(to)[at - first] = result;
  }
}

int reduce(const void* from, void* to, std::size_t count, bool scatters, int type, int reduction,
           Comm& comm) {
  const std::array by_type{&combine<std::int8_t>,   &combine<std::uint8_t>, &combine<std::int32_t>,
                           &combine<std::uint32_t>, &combine<std::int64_t>, &combine<std::uint64_t>,
                           &combine<std::uint16_t>, &combine<float>,        &combine<double>};
  const std::string all =
      comm.exchange(from, count * (scatters ? comm.size : 1) * kTypeBytes.at(type));
  by_type.at(type)(all, to, scatters ? count * comm.rank : 0, count, reduction, comm.size);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): NCCL's names
extern "C" {

int ncclGetUniqueId(UniqueId* id) {
  (fs::temp_directory_path() / "XXXXXX").string().copy(id->data(), id->size() - 1);
  return ::mkdtemp(id->data()) == nullptr ? 2 : 0;
}

int ncclCommInitRank(void** comm, int size, UniqueId id, int rank) {
  if (std::getenv("MOCK_NCCL_REFUSES") != nullptr && rank == 1) return 5;
  *comm = new Comm{id.data(), size, rank};
  return 0;
}

int ncclAllReduce(const void* from, void* to, std::size_t count, int type, int reduction,
                  void* comm, void* /*stream*/) {
  return reduce(from, to, count, false, type, reduction, *static_cast<Comm*>(comm));
}

int ncclReduceScatter(const void* from, void* to, std::size_t count, int type, int reduction,
                      void* comm, void* /*stream*/) {
  return reduce(from, to, count, true, type, reduction, *static_cast<Comm*>(comm));
}

int ncclBroadcast(const void* from, void* to, std::size_t count, int type, int root, void* comm,
                  void* /*stream*/) {
  const std::size_t bytes = count * kTypeBytes.at(type);
  static_cast<Comm*>(comm)->exchange(from, bytes).copy(static_cast<char*>(to), bytes, bytes * root);
  return 0;
}

int ncclAllGather(const void* from, void* to, std::size_t count, int type, void* comm,
                  void* /*stream*/) {
  std::ranges::copy(static_cast<Comm*>(comm)->exchange(from, count * kTypeBytes.at(type)),
                    static_cast<char*>(to));
  return 0;
}

int ncclCommAbort(void* comm) {
  static_cast<Comm*>(comm)->is_aborted = true;
  return 0;
}

int ncclCommDestroy(void* comm) {
  delete static_cast<Comm*>(comm);
  return 0;
}

int ncclGroupStart() { return 0; }
int ncclGroupEnd() { return 0; }
int ncclCommGetAsyncError(void* /*comm*/, int* error) { return *error = 0; }
const char* ncclGetErrorString(int /*error*/) { return "the mock refuses"; }
const char* ncclGetLastError(void* /*comm*/) { return ""; }
}
// NOLINTEND(readability-identifier-naming)
