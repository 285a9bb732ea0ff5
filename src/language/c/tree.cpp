#include "language/c/tree.hpp"

#include <algorithm>

namespace stoker::language::c {

std::vector<const Function*> Unit::kernels() const {
  std::vector<const Function*> found;
  for (const Function& function : functions) {
    if (function.is_kernel && function.body_tokens) found.push_back(&function);
  }
  std::ranges::sort(found, {}, [](const Function* kernel) { return kernel->body_tokens->first; });
  return found;
}

std::map<const Function*, const Function*> Unit::callers_where(
    const std::function<bool(const Function&)>& test) const {
  std::multimap<const Function*, const Function*> callers;
  std::map<const Function*, const Function*> reached;
  std::vector<const Function*> pending;
  for (const Function& function : functions) {
    for (const Function* callee : function.callees) callers.emplace(callee, &function);
    if (!test(function)) continue;
    reached.emplace(&function, &function);
    pending.push_back(&function);
  }
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const auto [first, last] = callers.equal_range(pending[next]);
    for (auto edge = first; edge != last; ++edge) {
      if (reached.emplace(edge->second, reached[edge->first]).second)
        pending.push_back(edge->second);
    }
  }
  return reached;
}

}  // namespace stoker::language::c
