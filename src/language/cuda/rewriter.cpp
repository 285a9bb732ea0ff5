#include "language/cuda/rewriter.hpp"

#include <utility>

namespace stoker::language {

Syntax rewrite_for_cuda(Syntax syntax, std::vector<Signature>& kernels) {
  syntax = remove_untranslatable(std::move(syntax), kernels);
  syntax = rename_cpp_keywords(std::move(syntax));
  syntax = rewrite_vector_conditions(std::move(syntax));
  syntax = rewrite_swizzles(std::move(syntax));
  syntax = rewrite_expressions(std::move(syntax));
  return rewrite_declarations(std::move(syntax), kernels);
}

}  // namespace stoker::language
