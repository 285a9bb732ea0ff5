#include "algorithm/call.hpp"

#include <fmt/format.h>

#include "device/buffer/addresses.hpp"

namespace stoker::algorithm {
namespace {

const detail::Memory& memory_of(const Numbers& numbers) {
  return detail::Access::memory(numbers.bytes());
}

}  // namespace

bool overlap(const Numbers& one, const Numbers& other) {
  return detail::overlap(memory_of(one), memory_of(other));
}

void Call::refuse(std::string_view why) const {
  throw InvalidArgument(fmt::format("{}: {}", algorithm_, why));
}

void Call::require_present(const Named& buffer) const {
  const detail::Memory& memory = memory_of(buffer.numbers);
  if (memory.bytes == 0) return;
  try {
    detail::require_live(memory);
  } catch (const InvalidArgument& gone) {
    refuse(fmt::format("`{}`: {}", buffer.name, gone.what()));
  }
  const Device owner = detail::Access::make<Device>(memory.device);
  if (owner != queue_.device()) {
    refuse(fmt::format("`{}` is on {}, which is not the queue's device or context, {}", buffer.name,
                       owner.id(), queue_.device().id()));
  }
}

void Call::require_usable(const Named& buffer) const {
  require_present(buffer);
  require_computable(buffer.name, buffer.numbers.type());
}

void Call::require_computable(std::string_view name, NumberType type) const {
  if (type == NumberType::float16)
    refuse(fmt::format("`{}` is float16; convert it to float32 with transform", name));
  if (type == NumberType::float64 && !queue_.device().info().has_double)
    refuse(fmt::format("`{}` is float64, which {} does not have", name, queue_.device().id()));
}

void Call::require_type(const Named& buffer, NumberType type) const {
  if (buffer.numbers.type() == type) return;
  refuse(fmt::format("`{}` must be {}, and is {}", buffer.name, to_string(type),
                     to_string(buffer.numbers.type())));
}

void Call::require_size(const Named& buffer, std::size_t count) const {
  if (buffer.numbers.size() == count) return;
  refuse(fmt::format("`{}` has {} elements, and must have {}", buffer.name, buffer.numbers.size(),
                     count));
}

void Call::require_same_size(const Named& buffer, const Named& like) const {
  if (buffer.numbers.size() == like.numbers.size()) return;
  refuse(fmt::format("`{}` has {} elements, but `{}` has {}", buffer.name, buffer.numbers.size(),
                     like.name, like.numbers.size()));
}

void Call::require_apart(const Named& written, const Named& other) const {
  if (overlap(written.numbers, other.numbers))
    refuse(fmt::format("`{}` overlaps `{}`; give it memory of its own", written.name, other.name));
}

void Call::require_apart_or_in_place(const Named& written, const Named& read) const {
  if (!overlap(written.numbers, read.numbers)) return;
  if (detail::distance(memory_of(written.numbers), memory_of(read.numbers)) == 0 &&
      size_of(written.numbers.type()) == size_of(read.numbers.type())) {
    return;
  }
  refuse(fmt::format("`{}` overlaps `{}` in part; give the very same elements, or other memory",
                     written.name, read.name));
}

}  // namespace stoker::algorithm
