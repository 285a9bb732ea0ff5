#include "run_arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "text.hpp"

namespace stoker::cli {
namespace {

[[noreturn]] void refuse(std::string_view text, std::string_view reason) {
  throw UsageError(fmt::format("bad --arg '{}': {}", text, reason));
}

/// A number, or with commas a vector.
template <class T>
Argument parse_value(std::string_view text, std::string_view numbers, const ElementType& type) {
  std::vector<T> lanes;
  for (std::string_view field : split(numbers, ',')) {
    if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
    const auto number = parse_number<T>(field);
    if (!number)
      refuse(text, fmt::format("'{}' is not a number that {} can hold", field, type.name));
    lanes.push_back(*number);
  }
  if (lanes.size() == 1) return lanes[0];
  if (lanes.size() == 3) lanes.emplace_back();
  return Argument::from_bytes(lanes.data(), lanes.size() * sizeof(T));
}

Argument parse_value(std::string_view text, std::string_view numbers, const ElementType& type) {
  if (type.name == "int8") return parse_value<std::int8_t>(text, numbers, type);
  if (type.name == "uint8") return parse_value<std::uint8_t>(text, numbers, type);
  if (type.name == "int16") return parse_value<std::int16_t>(text, numbers, type);
  if (type.name == "uint16") return parse_value<std::uint16_t>(text, numbers, type);
  if (type.name == "int32") return parse_value<std::int32_t>(text, numbers, type);
  if (type.name == "uint32") return parse_value<std::uint32_t>(text, numbers, type);
  if (type.name == "int64") return parse_value<std::int64_t>(text, numbers, type);
  if (type.name == "uint64") return parse_value<std::uint64_t>(text, numbers, type);
  if (type.name == "float32") return parse_value<float>(text, numbers, type);
  if (type.name == "float64") return parse_value<double>(text, numbers, type);
  refuse(text, fmt::format("a kernel cannot take {} by value", type.name));
}

/// Fields are taken from the right, so that a path may hold colons.
std::string_view take_last_field(std::string_view text, std::string_view& rest) {
  const std::size_t colon = rest.rfind(':');
  if (colon == std::string_view::npos) refuse(text, "an output is written out:Y.npy:DTYPE:SHAPE");
  return std::exchange(rest, rest.substr(0, colon)).substr(colon + 1);
}

Array parse_output(std::string_view text, std::string_view& rest) {
  constexpr std::size_t kMaxDimensions = 32;
  const std::string_view shape = take_last_field(text, rest);
  const std::string_view name = take_last_field(text, rest);
  const auto type = element_type(name);
  if (!type)
    refuse(text, fmt::format("the type '{}' is not one of {}", name, element_type_names()));
  Array array{*type, parse_sizes(shape, fmt::format("the shape in '{}'", text)), {}};
  if (array.shape.size() > kMaxDimensions || !size_in_bytes(array.type, array.shape))
    refuse(text, "the shape is too large");
  return array;
}

}  // namespace

RunArgument::RunArgument(std::string its_text) : text(std::move(its_text)) {
  const std::size_t colon = text.find(':');
  const std::string_view form = std::string_view(text).substr(0, colon);
  std::string_view rest =
      colon == std::string::npos ? "" : std::string_view(text).substr(colon + 1);
  if (form == "in") {
    input = rest;
  } else if (form == "out") {
    array = parse_output(text, rest);
    output = rest;
  } else if (form == "inout") {
    const std::size_t suffix = rest.find(".npy:");
    const std::size_t middle = suffix == std::string_view::npos ? rest.find(':') : suffix + 4;
    if (middle == std::string_view::npos) refuse(text, "write it as inout:X.npy:Y.npy");
    input = rest.substr(0, middle);
    output = rest.substr(middle + 1);
  } else if (form == "local") {
    const auto bytes = parse_number<std::size_t>(rest);
    if (!bytes) refuse(text, "write it as local:BYTES");
    value = Local{*bytes};
  } else if (const auto type = element_type(form)) {
    value = parse_value(text, rest, *type);
  } else {
    refuse(text,
           "it must start with in:, out:, inout:, local:, or a type such as int32: or float32:");
  }
  if ((form.ends_with("out") && output.empty()) ||
      ((form == "in" || form == "inout") && input.empty())) {
    refuse(text, "a file name is missing");
  }
}

void RunArgument::load() {
  if (!input.empty()) array = read_npy(input);
}

void RunArgument::check_against(const Parameter& parameter) const {
  const auto declared = element_type(parameter.scalar_type);
  if (!array || !declared || parameter.kind != ParameterKind::buffer) return;
  // Anything may be seen as bytes, and bytes may be moved as vectors of integers.
  const bool same = declared->is_floating() == array->type.is_floating() &&
                    declared->bytes == array->type.scalar_bytes();
  if (same || declared->bytes == 1 ||
      (array->type.bytes == 1 && !declared->is_floating() && parameter.bytes > declared->bytes))
    return;
  throw InvalidArgument(fmt::format("'{}' holds {}, but the parameter `{}` needs {}", text,
                                    array->type.name, parameter.declaration, declared->name));
}

Buffer<char> RunArgument::to_device(const Queue& queue) const {
  if (!array) return {};
  if (!input.empty()) return queue.upload(array->bytes, {.tag = text});
  auto zeros = queue.allocate<char>(*size_in_bytes(array->type, array->shape), {.tag = text});
  queue.fill(zeros, 0);
  return zeros;
}

}  // namespace stoker::cli
