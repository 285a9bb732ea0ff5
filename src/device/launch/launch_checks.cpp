#include "device/launch/launch_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "device/buffer/addresses.hpp"
#include "device/image/image_state.hpp"

namespace stoker::detail {
namespace {

using Form = ArgumentState::Form;

[[noreturn]] void refuse(const ResolvedKernel& kernel, const std::string& reason) {
  throw InvalidArgument(fmt::format("cannot launch {}: {}. Its signature is {}",
                                    kernel.signature.name, reason, describe(kernel.signature)));
}

std::string spell(const Shape& shape, std::size_t dimensions) {
  return fmt::format("{}", fmt::join(shape.begin(), shape.begin() + dimensions, "x"));
}

std::string spell(const ArgumentState& argument) {
  if (argument.form == Form::buffer) return "a buffer";
  if (argument.form == Form::local) return "local memory";
  if (argument.form == Form::handle) return "an OpenCL image or sampler";
  if (argument.form == Form::image)
    return fmt::format("an {}", name_of(argument.image->layout.type));
  if (argument.form == Form::sampler) return "a sampler";
  const char* kind = argument.form == Form::floating ? "floating-point number" : "value";
  return fmt::format("a {}-byte {}", argument.value.size(),
                     argument.form == Form::integer ? "integer" : kind);
}

bool fits(const ArgumentState& argument, const Parameter& parameter,
          const language::Passing& passing, std::size_t bytes) {
  if (passing.is_unknown && argument.form == Form::buffer) return bytes == sizeof(void*);
  if (parameter.kind == ParameterKind::buffer) return argument.form == Form::buffer;
  if (parameter.kind == ParameterKind::local) return argument.form == Form::local;
  if (argument.form == Form::image)
    return passing.handle_type == name_of(argument.image->layout.type);
  if (argument.form == Form::sampler) return passing.handle_type == "sampler_t";
  if (parameter.kind == ParameterKind::handle) return argument.form == Form::handle;
  if (argument.form == Form::buffer || argument.form == Form::local ||
      argument.form == Form::handle)
    return false;
  if (bytes != 0 && argument.value.size() != bytes) return false;
  if (!passing.is_number || argument.form == Form::bytes) return true;
  return (argument.form == Form::floating) == one_of(parameter.scalar_type, {"float", "double"});
}

void check_buffer(const ResolvedKernel& kernel, const DeviceState& device, std::size_t index,
                  const Memory& memory) {
  const backend::Description& description = device.description;
  const language::Passing& passing = kernel.signature.passing[index];
  const std::string& name = kernel.signature.parameters[index].name;
  const bool has_pointers = description.target.features.has_pointers;
  const std::size_t alignment = kernel.signature.as_written && !has_pointers
                                    ? description.buffer_alignment
                                    : passing.alignment;
  if (memory.bytes != 0 && (start_of(memory) & (alignment - 1)) != 0) {
    refuse(kernel,
           fmt::format("the slice for {} must start at a multiple of {} bytes", name, alignment));
  }
  if (passing.is_constant && description.max_constant_bytes != 0 &&
      memory.bytes > description.max_constant_bytes) {
    refuse(
        kernel,
        fmt::format("{} has {} bytes, but constant memory on {} holds {}; declare it global const",
                    name, memory.bytes, device.id, description.max_constant_bytes));
  }
}

void check_sampler(const ResolvedKernel& kernel, const std::string& name, const Sampler& sampler) {
  const bool is_known = sampler.addressing >= Addressing::none &&
                        sampler.addressing <= Addressing::mirrored_repeat &&
                        (sampler.filter == Filter::nearest || sampler.filter == Filter::linear);
  if (!is_known) refuse(kernel, fmt::format("the sampler {} has an unknown setting", name));
  const bool repeats =
      sampler.addressing == Addressing::repeat || sampler.addressing == Addressing::mirrored_repeat;
  if (repeats && !sampler.normalized)
    refuse(kernel, fmt::format("the sampler {} repeats, so it must be normalized", name));
}

}  // namespace

void check_arguments(const ResolvedKernel& kernel, const DeviceState& device,
                     std::span<const Argument> arguments) {
  const language::Signature& signature = kernel.signature;
  const backend::KernelLimits& limits = kernel.kernel->limits;
  const std::size_t expected = signature.parameters.size();
  const bool ends_in_shared_memory =
      signature.as_written && device.description.target.dialect == language::Dialect::cuda_cpp &&
      !arguments.empty() && Access::state(arguments.back()).form == Form::local;
  if (arguments.size() - (ends_in_shared_memory ? 1 : 0) != expected) {
    refuse(kernel, fmt::format("expected {} argument{}, but got {}", expected,
                               expected == 1 ? "" : "s", arguments.size()));
  }
  std::size_t local_bytes = signature.dynamic_local_bytes;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    const ArgumentState& argument = Access::state(arguments[index]);
    if (argument.form == Form::local)
      local_bytes += std::min<std::size_t>(argument.memory.bytes, kGiB);
    if (index == expected) break;
    const Parameter& parameter = signature.parameters[index];
    const std::size_t bytes =
        index < limits.value_bytes.size() ? limits.value_bytes[index] : parameter.bytes;
    if (!fits(argument, parameter, signature.passing[index], bytes)) {
      const bool sized = parameter.kind == ParameterKind::value && bytes != 0;
      refuse(kernel, fmt::format("argument {} is {}, but it is declared as `{}`{}", index + 1,
                                 spell(argument), parameter.declaration,
                                 sized ? fmt::format(", of {} bytes", bytes) : ""));
    }
    if (argument.form == Form::buffer) check_buffer(kernel, device, index, argument.memory);
    if (argument.form == Form::image) require_device(&argument.image->device, &device, "an image");
    if (argument.form == Form::sampler) check_sampler(kernel, parameter.name, sampler_in(argument));
    if (argument.form == Form::handle &&
        device.description.target.dialect != language::Dialect::opencl_c) {
      refuse(kernel,
             fmt::format("argument {} is a handle of OpenCL's; on {} pass an Image or a Sampler",
                         index + 1, device.id));
    }
  }
  if (local_bytes != 0 && local_bytes + limits.local_bytes > device.info.local_memory_bytes) {
    refuse(kernel, fmt::format("it would take {} bytes of local memory, and {} has {}",
                               local_bytes + limits.local_bytes, device.id,
                               device.info.local_memory_bytes));
  }
}

void check_range(const ResolvedKernel& kernel, const Range& range) {
  constexpr double kMaxItems = 0x1p48;
  if (static_cast<double>(range[0]) * static_cast<double>(range[1]) *
          static_cast<double>(range[2]) >
      kMaxItems) {
    refuse(kernel, fmt::format("the range {} has more than 2^48 items",
                               spell(range.sizes(), range.dimensions())));
  }
  const Shape& offset = range.offset();
  if (offset == Shape{}) return;
  if (kernel.signature.as_written)
    refuse(kernel, "it was compiled as written, and such a kernel's range cannot have an offset");
  for (std::size_t d = 0; d < 3; ++d) {
    if (offset[d] > SIZE_MAX - range[d]) refuse(kernel, "with its offset, the range passes 2^64");
  }
}

std::optional<Shape> fixed_group(const ResolvedKernel& kernel, const DeviceState& device,
                                 const Range& range, const Group* given) {
  const language::Signature& signature = kernel.signature;
  const bool is_required = signature.required_group[0] != 0;
  if (given == nullptr && !is_required) {
    if (!signature.depends_on_groups) return std::nullopt;
    refuse(kernel,
           "it depends on its groups (barriers, local memory, sub-groups, or group or local ids), "
           "so give a group size or declare reqd_work_group_size");
  }
  const Shape group = given == nullptr ? signature.required_group : given->sizes();
  const std::size_t dimensions = range.dimensions();
  const auto group_text = [&] { return spell(group, given == nullptr ? 3 : given->dimensions()); };
  if (is_required && group != signature.required_group) {
    refuse(kernel, fmt::format("it requires the group {}, not {}",
                               spell(signature.required_group, 3), group_text()));
  }
  const DeviceInfo& info = device.info;
  for (std::size_t d = 0; d < 3; ++d) {
    if (group[d] == 0 || group[d] > info.max_group_shape[d] ||
        (d == 2 && group[0] * group[1] * group[2] > info.max_group_size)) {
      refuse(kernel,
             fmt::format("the group {} is not possible on {}, which takes 1 to {} items within {}",
                         group_text(), device.id, info.max_group_size,
                         spell(info.max_group_shape, 3)));
    }
    if (d >= dimensions && group[d] != 1) {
      refuse(kernel, fmt::format("the group {} has more dimensions than the range", group_text()));
    }
    if ((signature.depends_on_groups || signature.as_written) && range[d] % group[d] != 0) {
      refuse(
          kernel,
          fmt::format(
              "the group {} does not divide the range {}, as this kernel needs; round the range up",
              group_text(), spell(range.sizes(), dimensions)));
    }
  }
  if (signature.uses_sub_groups && group[0] * group[1] * group[2] % info.sub_group_size != 0) {
    refuse(kernel, fmt::format("the group {} is not a whole number of sub-groups of {}",
                               group_text(), info.sub_group_size));
  }
  // A CPU's sub-group is a vector along the first dimension, and stops short where that ends.
  if (signature.uses_sub_groups && info.kind == DeviceKind::cpu &&
      group[0] % info.sub_group_size != 0) {
    refuse(kernel, fmt::format("on a CPU, each row of the group {} must be whole sub-groups of {}",
                               group_text(), info.sub_group_size));
  }
  return group;
}

}  // namespace stoker::detail
