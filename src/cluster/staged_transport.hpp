#pragma once

#include <functional>

#include "cluster/device_transport.hpp"
#include "transport/transport.hpp"

namespace stoker::cluster {

/// Takes a device's memory through pinned memory and a transport of the host's, and so serves every
/// device. The host's own memory needs no staging, and ranks may differ in which they give.
class StagedTransport : public DeviceTransport {
 public:
  explicit StagedTransport(transport::Transport& host) : host_(host) {}

  void all_reduce(const Elements& values, Reduction reduction) override;
  void reduce_scatter(const Elements& values, const Elements& part, Reduction reduction) override;
  void broadcast(const Elements& values, std::size_t root) override;
  void all_gather(const Elements& part, const Elements& all,
                  std::span<const std::size_t> sizes) override;

 private:
  [[nodiscard]] std::size_t piece_for(const Elements& values) const;

  transport::Transport& host_;
};

/// Lets `change` have all the values at once in host memory. There must be at least one.
void change_on_host(const Elements& values, const std::function<void(std::span<char>)>& change);

/// Between elements of one size, on one side, that are apart or the very same.
void copy(const Elements& from, const Elements& to);

Elements part_of(Elements values, std::size_t first_byte, std::size_t bytes);

}  // namespace stoker::cluster
