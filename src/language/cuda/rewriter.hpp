#pragma once

#include <vector>

#include "language/signature.hpp"
#include "language/syntax.hpp"

/// OpenCL C to CUDA C++. The headers in library/ supply the types and functions; these passes
/// change what C++ would reject or, worse, read differently.
namespace stoker::language {

/// Takes source that has its hidden arguments. Sets the refusal of each kernel that it leaves out.
Syntax rewrite_for_cuda(Syntax syntax, std::vector<Signature>& kernels);

/// Removes what CUDA cannot run, and all that depends on it.
Syntax remove_untranslatable(Syntax syntax, std::vector<Signature>& kernels);
/// Renames identifiers such as `new` and `class`. It runs before any pass that writes C++.
Syntax rename_cpp_keywords(Syntax syntax);
/// `c ? a : b` where `c` may be a vector, which C++ cannot overload.
Syntax rewrite_vector_conditions(Syntax syntax);
Syntax rewrite_swizzles(Syntax syntax);
/// Vector and compound literals, shifts, and the built-ins that have a type in their name.
Syntax rewrite_expressions(Syntax syntax);
/// Kernels, address spaces, attributes, enums and pragmas.
Syntax rewrite_declarations(Syntax syntax, const std::vector<Signature>& kernels);

}  // namespace stoker::language
