#include <gloo/allreduce.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/rendezvous/file_store.h>
#include <gloo/transport/tcp/device.h>

#include "peers/bare_ranks.hpp"

namespace stoker::bench {
namespace {

class BareGloo : public BareRanks {
 public:
  BareGloo(int rank, int size, const char* folder)
      : context_(std::make_shared<gloo::rendezvous::Context>(rank, size)) {
    gloo::rendezvous::FileStore store(folder);
    auto device = gloo::transport::tcp::CreateDevice("127.0.0.1");
    context_->connectFullMesh(store, device);
  }

  void sum(std::span<float> values) override {
    gloo::AllreduceOptions options(context_);
    options.setOutput(values.data(), values.size());
    options.setReduceFunction(
        static_cast<void (*)(void*, const void*, const void*, std::size_t)>(gloo::sum<float>));
    gloo::allreduce(options);
  }

 private:
  std::shared_ptr<gloo::rendezvous::Context> context_;
};

}  // namespace
}  // namespace stoker::bench

extern "C" [[gnu::visibility("default")]] stoker::bench::BareRanks* stoker_peer(
    int rank, int size, const char* folder) {
  return new stoker::bench::BareGloo(rank, size, folder);
}
