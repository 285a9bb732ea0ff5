#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "algorithm/formula.hpp"
#include "algorithm/kernel_source.hpp"
#include "device/queue/fault_flags.hpp"
#include "stoker/expression.hpp"

namespace stoker::algorithm {

using Arguments = std::vector<Argument>;

/// An expression that has been checked for one call, and what a kernel needs to evaluate it. The
/// call and the expression must outlive it, and it must outlive the launches that evaluate it.
class Input {
 public:
  /// `name` is the argument's. `out` gives the size if the expression does not.
  Input(const Call& call, std::string_view name, const Expression& expression,
        const Named* out = nullptr);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] NumberType type() const { return formula_->type; }
  [[nodiscard]] bool is_indexed(std::size_t operand) const {
    return formula_->uses[operand] == Formula::Use::indexed;
  }

  /// The buffer has one element for each value.
  void require_same_size(const Named& buffer) const;
  void require_apart(const Named& written) const;
  /// The buffer may also be one that the expression reads without a subscript.
  void require_apart_or_in_place(const Named& written) const;

  /// Gives the defines of kernels/expression.cl, for values converted to `result`.
  void define_in(KernelSource& source, NumberType result) const;
  /// A kernel's OPERAND_PARAMETERS, and then `others`.
  [[nodiscard]] Arguments arguments(std::initializer_list<Argument> others);

  /// What the queue says of a subscript that was out of range, in place of a general message.
  std::string subscript_fault;

 private:
  [[nodiscard]] Named buffer_at(std::size_t operand) const;

  const Call& call_;
  std::string_view name_;
  const Expression& expression_;
  std::shared_ptr<const Formula> formula_;
  std::size_t size_ = 0;
  std::string_view size_giver_;  ///< the name of the buffer that `size_` is from
  std::optional<detail::FaultWatch> faults_;
};

}  // namespace stoker::algorithm
