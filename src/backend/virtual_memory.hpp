#pragma once

#include <cstddef>
#include <memory>

#include "base/numbers.hpp"

/// An ability of drivers that reserve a device's addresses apart from the memory behind them.
namespace stoker::backend {

/// Every offset and size here is a multiple of it. A driver with larger pages lacks the ability.
constexpr std::size_t kPageBytes = 2 * kMiB;

/// Nothing may be mapped when it is destroyed.
class AddressRange {
 public:
  virtual ~AddressRange() = default;
  /// Puts one new piece of device memory behind these addresses. False if the driver has no room.
  virtual bool map(std::size_t offset, std::size_t bytes) = 0;
  /// Gives back exactly one piece, which no work may be using.
  virtual void unmap(std::size_t offset, std::size_t bytes) noexcept = 0;

  void* base = nullptr;
};

class VirtualMemory {
 public:
  virtual ~VirtualMemory() = default;
  /// Null if there are not so many addresses left.
  virtual std::unique_ptr<AddressRange> reserve(std::size_t bytes) = 0;
};

}  // namespace stoker::backend
