#include "algorithm/input.hpp"

#include "algorithm/conversion.hpp"

namespace stoker {

struct detail::ExpressionAccess {
  static const std::string& text(const Expression& of) { return of.text_; }
  static const std::vector<Operand>& operands(const Expression& of) { return of.operands_; }
  static std::optional<std::size_t> given_size(const Expression& of) { return of.size_; }
  static bool is_buffer(const Expression& of) { return of.is_buffer_; }
};

namespace {

using algorithm::Formula;
using Parts = detail::ExpressionAccess;

NumberType operand_type(const Operand& operand) {
  return std::visit([](const auto& value) { return value.type(); }, operand.value);
}

std::shared_ptr<const Formula> formula_of(const Expression& expression) {
  std::vector<algorithm::Symbol> symbols;
  for (const Operand& operand : Parts::operands(expression))
    symbols.push_back(
        {operand.name, operand_type(operand), std::holds_alternative<Numbers>(operand.value)});
  return algorithm::read_formula(Parts::text(expression), symbols, true);
}

struct Size {
  std::size_t count;
  std::string_view giver;
};

/// Empty if nothing tells it. Throws InvalidArgument if the buffers disagree.
std::optional<Size> size_from_operands(const Expression& expression, const Formula& formula) {
  std::optional<Size> size;
  if (const auto given = Parts::given_size(expression)) size = {*given, "size"};
  const std::vector<Operand>& operands = Parts::operands(expression);
  for (std::size_t index = 0; index < operands.size(); ++index) {
    if (formula.uses[index] != Formula::Use::elementwise) continue;
    const Size own{std::get<Numbers>(operands[index].value).size(), operands[index].name};
    if (size && size->count != own.count) {
      throw InvalidArgument(fmt::format("`{}` has {} elements, but `{}` has {}", own.giver,
                                        own.count, size->giver, size->count));
    }
    if (!size) size = own;
  }
  return size;
}

[[noreturn]] void refuse_for_no_size(const Expression& expression) {
  throw InvalidArgument(
      fmt::format("the expression `{}` has no buffer without a subscript, so it needs a `size`",
                  Parts::text(expression)));
}

}  // namespace

NumberType Expression::type() const { return formula_of(*this)->type; }

std::size_t Expression::size() const {
  const auto size = size_from_operands(*this, *formula_of(*this));
  if (!size) refuse_for_no_size(*this);
  return size->count;
}

namespace algorithm {

Input::Input(const Call& call, std::string_view name, const Expression& expression,
             const Named* out)
    : call_(call), name_(name), expression_(expression) {
  try {
    formula_ = formula_of(expression);
    std::optional<Size> size = size_from_operands(expression, *formula_);
    if (!size && out != nullptr) size = {out->numbers.size(), out->name};
    if (!size) refuse_for_no_size(expression);
    size_ = size->count;
    size_giver_ = Parts::is_buffer(expression) ? name : size->giver;
  } catch (const InvalidArgument& error) {
    call.refuse(error.what());
  }
  const std::vector<Operand>& operands = Parts::operands(expression);
  for (std::size_t index = 0; index < operands.size(); ++index) {
    const NumberType computed = computed_as(operand_type(operands[index]));
    if (formula_->uses[index] == Formula::Use::scalar) {
      call.require_computable(operands[index].name, computed);
      continue;
    }
    const Named buffer = buffer_at(index);
    call.require_present(buffer);
    call.require_computable(buffer.name, computed);
    if (buffer.numbers.size() < formula_->least_sizes[index]) {
      call.refuse(fmt::format("the expression reads `{}[{}]`, but that buffer has {} elements",
                              buffer.name, formula_->least_sizes[index] - 1,
                              buffer.numbers.size()));
    }
  }
  call.require_computable(name, type());
}

Named Input::buffer_at(std::size_t operand) const {
  const Operand& it = Parts::operands(expression_)[operand];
  return {Parts::is_buffer(expression_) ? name_ : it.name, std::get<Numbers>(it.value)};
}

void Input::require_same_size(const Named& buffer) const {
  if (buffer.numbers.size() == size_) return;
  call_.refuse(fmt::format("`{}` has {} elements, but `{}` has {}", buffer.name,
                           buffer.numbers.size(), size_giver_, size_));
}

void Input::require_apart(const Named& written) const {
  for (std::size_t index = 0; index < formula_->uses.size(); ++index) {
    if (formula_->uses[index] != Formula::Use::scalar)
      call_.require_apart(written, buffer_at(index));
  }
}

void Input::require_apart_or_in_place(const Named& written) const {
  for (std::size_t index = 0; index < formula_->uses.size(); ++index) {
    if (is_indexed(index)) call_.require_apart(written, buffer_at(index));
    if (formula_->uses[index] == Formula::Use::elementwise)
      call_.require_apart_or_in_place(written, buffer_at(index));
  }
}

void Input::define_in(KernelSource& source, NumberType result) const {
  const std::vector<Operand>& operands = Parts::operands(expression_);
  const auto list = [&](Formula::Use use) {
    std::string text;
    for (std::size_t index = 0; index < operands.size(); ++index) {
      if (formula_->uses[index] != use) continue;
      text.append("X(").append(stored_type(operand_type(operands[index]))).append(", operand");
      text.append(std::to_string(index)).append(") ");
    }
    return text;
  };
  source.define("ELEMENTWISE(X)", list(Formula::Use::elementwise))
      .define("INDEXED(X)", list(Formula::Use::indexed))
      .define("SCALARS(X)", list(Formula::Use::scalar))
      .define("RESULT", result);
  // A plain cast of a float that the integer cannot hold gives what each device pleases.
  const bool saturates = is_floating(type()) && !is_floating(result);
  std::string converted(saturates ? "convert_" : "((");
  converted.append(kernel_type(result)).append(saturates ? "_sat((" : ")(");
  source.define("EXPRESSION", converted.append(formula_->code).append("))"));
}

Arguments Input::arguments(std::initializer_list<Argument> others) {
  const std::vector<Operand>& operands = Parts::operands(expression_);
  Arguments all;
  all.reserve(2 * operands.size() + others.size() + 4);
  using enum Formula::Use;
  for (const Formula::Use use : {elementwise, indexed, scalar}) {
    for (std::size_t index = 0; index < operands.size(); ++index) {
      if (formula_->uses[index] != use) continue;
      const Operand& operand = operands[index];
      const auto as_argument = [](const auto& it) { return argument(it); };
      all.push_back(operand.variable ? Argument(*operand.variable)
                                     : std::visit(as_argument, operand.value));
      if (use == indexed) all.emplace_back(std::uint64_t{buffer_at(index).numbers.size()});
    }
  }
  if (formula_->has_computed_subscripts && !faults_) {
    if (subscript_fault.empty())
      subscript_fault =
          fmt::format("a subscript in `{}` was out of range", Parts::text(expression_));
    faults_.emplace(call_.queue(), fmt::format("{}: {}", call_.algorithm(), subscript_fault));
  }
  all.emplace_back(faults_ ? faults_->flag() : View<std::uint32_t>());
  all.insert(all.end(), others);
  return all;
}

}  // namespace algorithm
}  // namespace stoker
