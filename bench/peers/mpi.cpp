#include <mpi.h>

#include "peers/bare_ranks.hpp"

namespace stoker::bench {
namespace {

class BareMpi : public BareRanks {
 public:
  void sum(std::span<float> values) override {
    if (MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_FLOAT,
                      MPI_SUM, MPI_COMM_WORLD) != MPI_SUCCESS) {
      throw Error("MPI_Allreduce failed");
    }
  }
};

}  // namespace
}  // namespace stoker::bench

extern "C" [[gnu::visibility("default")]] stoker::bench::BareRanks* stoker_peer(
    int /*rank*/, int /*size*/, const char* /*folder*/) {
  return new stoker::bench::BareMpi;
}
