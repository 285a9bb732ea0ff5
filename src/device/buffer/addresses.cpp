#include "device/buffer/addresses.hpp"

#include "device/device_state.hpp"

namespace stoker::detail {
namespace {

bool has_address(const Memory& memory) {
  return memory.device == nullptr || memory.device->description.target.features.has_pointers;
}

}  // namespace

std::uintptr_t start_of(const Memory& memory) {
  return memory.offset + (has_address(memory) ? reinterpret_cast<std::uintptr_t>(memory.base) : 0);
}

std::optional<std::int64_t> distance(const Memory& one, const Memory& other) {
  if (one.device != other.device || one.bytes == 0 || other.bytes == 0) return std::nullopt;
  if (!has_address(one) && one.base != other.base) return std::nullopt;
  return static_cast<std::int64_t>(start_of(other) - start_of(one));
}

bool overlap(const Memory& one, const Memory& other) {
  const auto ahead = distance(one, other);
  return ahead && *ahead < static_cast<std::int64_t>(one.bytes) &&
         -*ahead < static_cast<std::int64_t>(other.bytes);
}

}  // namespace stoker::detail
