#include <fmt/format.h>

#include <cstring>

#include "device/graph/variable_state.hpp"
#include "stoker/argument.hpp"
#include "stoker/error.hpp"

namespace stoker {

std::string detail::VariableState::bytes() const {
  const std::uint64_t now = bits;
  return {reinterpret_cast<const char*>(&now), size_of(type)};
}

detail::ArgumentState detail::argument_from(const Variable& variable) {
  using Form = ArgumentState::Form;
  const auto& state = Access::state(variable);
  Form form = to_string(state->type).starts_with('f') ? Form::floating : Form::integer;
  if (state->type == NumberType::float16) form = Form::bytes;
  return {.form = form, .value = state->bytes(), .variable = state};
}

Variable::Variable(Number value) : state_(std::make_shared<detail::VariableState>(value.type())) {
  set(value);
}

Number Variable::value() const { return {state_->bytes().data(), state_->type}; }

void Variable::set(Number value) const {
  if (value.type() != state_->type) {
    throw InvalidArgument(fmt::format("a variable of {} cannot be set to a number of {}",
                                      to_string(state_->type), to_string(value.type())));
  }
  std::uint64_t bits = 0;
  std::memcpy(&bits, value.data(), size_of(value.type()));
  state_->bits = bits;
}

}  // namespace stoker
