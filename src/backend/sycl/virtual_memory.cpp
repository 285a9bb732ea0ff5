#include "backend/sycl/virtual_memory.hpp"

#include <map>

namespace stoker::backend::dpcpp {
namespace {

class SyclRange : public AddressRange {
 public:
  SyclRange(sycl::context context, sycl::device device, std::size_t bytes)
      : context_(std::move(context)),
        device_(std::move(device)),
        bytes_(bytes),
        start_(experimental::reserve_virtual_mem(bytes, context_)) {
    base = reinterpret_cast<void*>(start_);  // NOLINT(performance-no-int-to-ptr): SYCL's form
  }
  SyclRange(const SyclRange&) = delete;
  SyclRange& operator=(const SyclRange&) = delete;
  ~SyclRange() override {
    try {
      experimental::free_virtual_mem(start_, bytes_, context_);
    } catch (const sycl::exception&) {
      // The device is lost, and its addresses with it.
    }
  }

  /// SYCL has one error for no room and for every other cause, as its `malloc` has one null.
  bool map(std::size_t offset, std::size_t bytes) override try {
    const experimental::physical_mem piece(device_, context_, bytes);
    piece.map(start_ + offset, bytes, experimental::address_access_mode::read_write);
    pieces_.emplace(offset, piece);
    return true;
  } catch (const sycl::exception&) {
    return false;
  }

  void unmap(std::size_t offset, std::size_t bytes) noexcept override try {
    experimental::unmap(static_cast<char*>(base) + offset, bytes, context_);
    pieces_.erase(offset);
  } catch (const sycl::exception&) {
    // The device is lost, and its memory with it.
  }

 private:
  const sycl::context context_;
  const sycl::device device_;
  const std::size_t bytes_;
  const std::uintptr_t start_;
  std::map<std::size_t, experimental::physical_mem> pieces_;
};

class SyclVirtualMemory : public VirtualMemory {
 public:
  SyclVirtualMemory(sycl::context context, sycl::device device)
      : context_(std::move(context)), device_(std::move(device)) {}

  std::unique_ptr<AddressRange> reserve(std::size_t bytes) override try {
    return std::make_unique<SyclRange>(context_, device_, bytes);
  } catch (const sycl::exception&) {
    return nullptr;
  }

 private:
  const sycl::context context_;
  const sycl::device device_;
};

}  // namespace

std::unique_ptr<VirtualMemory> make_virtual_memory(const sycl::context& context,
                                                   const sycl::device& device) {
  if (!device.has(sycl::aspect::ext_oneapi_virtual_mem)) return nullptr;
  const std::size_t page =
      experimental::get_mem_granularity(device, context, experimental::granularity_mode::minimum);
  if (page == 0 || kPageBytes % page != 0) return nullptr;
  return std::make_unique<SyclVirtualMemory>(context, device);
}

}  // namespace stoker::backend::dpcpp
