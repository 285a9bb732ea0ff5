#include "algorithm/kernels.hpp"

#include "algorithm/remembered.hpp"
#include "stoker/detail/access.hpp"

namespace stoker::algorithm {

Kernel remembered_kernel(const Device& device, std::string_view name, std::string_view variant,
                         const std::function<Program()>& build) {
  static auto* const kernels = new Remembered<Kernel>;
  return kernels->find_or_make(key_of(detail::Access::state(device), name, variant), [&] {
    const Program program = build();
    program.wait();
    return program.kernel(name);
  });
}

}  // namespace stoker::algorithm
