#include <nccl.h>

#include <stoker/error.hpp>

#include "peers/bare_ranks.hpp"

namespace stoker::bench {
namespace {

void check_nccl(ncclResult_t result) {
  if (result != ncclSuccess) throw Error(ncclGetErrorString(result));
}

/// It stays connected until the process ends.
class BareNccl : public BareDeviceRanks {
 public:
  explicit BareNccl(const Communicator& ranks) {
    ncclUniqueId id{};
    if (ranks.rank() == 0) check_nccl(ncclGetUniqueId(&id));
    ranks.broadcast(id.internal);
    check_nccl(ncclCommInitRank(&comm_, static_cast<int>(ranks.size()), id,
                                static_cast<int>(ranks.rank())));
  }

  void sum(void* floats, std::size_t count, void* stream) override {
    check_nccl(ncclAllReduce(floats, floats, count, ncclFloat, ncclSum, comm_,
                             static_cast<cudaStream_t>(stream)));
  }

 private:
  ncclComm_t comm_ = nullptr;
};

}  // namespace
}  // namespace stoker::bench

extern "C" [[gnu::visibility("default")]] stoker::bench::BareDeviceRanks* stoker_peer(
    const stoker::Communicator& ranks) {
  return new stoker::bench::BareNccl(ranks);
}
