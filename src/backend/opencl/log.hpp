#pragma once

#include <string>
#include <string_view>

namespace stoker::backend::opencl {

/// NVIDIA's compiler and Oclgrind ignore #line in their messages, and say `<kernel>:LINE` or
/// `input.cl:LINE` of the text that they were given. This turns each of those into the place that
/// the directives in `text` name.
std::string follow_line_directives(std::string log, std::string_view text);

}  // namespace stoker::backend::opencl
