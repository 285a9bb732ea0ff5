#pragma once

#include "programs.hpp"

namespace stoker::python {

/// Numbers take the types of the kernel's parameters.
void launch(const QueueRef& queue, AnyKernel& any, const Sizes& range, const nb::args& values,
            const std::optional<Sizes>& group, const std::optional<Sizes>& offset);

}  // namespace stoker::python
