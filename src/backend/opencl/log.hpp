#pragma once

#include <string>
#include <string_view>

namespace stoker::backend::opencl {

/// NVIDIA's compiler ignores #line in its messages, and says `<kernel>:LINE` of the text that it was
/// given. This turns each of those into the place that the directives in `text` name.
std::string follow_line_directives(std::string log, std::string_view text);

}  // namespace stoker::backend::opencl
