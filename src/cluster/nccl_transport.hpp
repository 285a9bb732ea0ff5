#pragma once

#include <memory>

#include "cluster/device_transport.hpp"
#include "cluster/stream_watch.hpp"
#include "transport/transport.hpp"

namespace stoker::cluster {

/// Has NCCL move the data of one GPU, with no wait for the device.
class NcclTransport : public DeviceTransport {
 public:
  /// Whether NCCL could serve the device, and STOKER_COLLECTIVES allows it.
  static bool is_wanted_for(const Device& device);
  /// Every rank calls it, under the call lock of `ranks`, which must outlive the result. That is
  /// null on all of them if any cannot use NCCL, and the cause is then noted as a fallback.
  static std::unique_ptr<NcclTransport> connect(detail::CommunicatorState& ranks,
                                                const Device& device);

  NcclTransport(detail::CommunicatorState& ranks, const Device& device,
                std::shared_ptr<transport::StreamLibrary> library);

  [[nodiscard]] bool serves(const Device& device) const;

  void all_reduce(const Elements& values, Reduction reduction) override;
  void reduce_scatter(const Elements& values, const Elements& part, Reduction reduction) override;
  void broadcast(const Elements& values, std::size_t root) override;
  void all_gather(const Elements& part, const Elements& all,
                  std::span<const std::size_t> sizes) override;

 private:
  template <class Work>
  void submit(const char* name, const Elements& from, const Elements& to, const Work& work);

  const Device device_;
  const std::shared_ptr<transport::StreamLibrary> library_;
  StreamWatch watch_;
};

}  // namespace stoker::cluster
