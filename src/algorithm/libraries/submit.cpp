#include "algorithm/libraries/submit.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/process.hpp"
#include "device/queue/commands.hpp"

namespace stoker::algorithm::libraries {
namespace {

template <class Ability>
Ability& ability_for(const Call& call, Ability* (backend::Context::*ask)()) {
  process::require_drivers();
  detail::DeviceState& device = *detail::Access::state(call.queue().device());
  if (Ability* ability = (device.open().context.*ask)()) return *ability;
  throw Error(
      fmt::format("{}: Stoker has no library for this on {}; select it as an opencl: device",
                  call.algorithm(), device.id));
}

}  // namespace

backend::MatrixProducts& matrix_products_for(const Call& call) {
  return ability_for(call, &backend::Context::matrix_products);
}

backend::Transforms& transforms_for(const Call& call) {
  return ability_for(call, &backend::Context::transforms);
}

void submit_to_library(const Call& call, std::initializer_list<View<char>> buffers,
                       std::function<void(void*, Places)> work) {
  detail::LibraryCall command{std::string(call.algorithm()), {}, std::move(work)};
  for (const View<char>& buffer : buffers)
    command.buffers.push_back(detail::Access::memory(buffer));
  detail::submit(call.queue(), std::move(command));
}

}  // namespace stoker::algorithm::libraries
