#include "tune/kernel_problem.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "text.hpp"

namespace stoker::cli {
namespace {

/// A fault in the space is one of the command line.
template <class Make>
auto from_command_line(const Make& make) {
  try {
    return make();
  } catch (const InvalidArgument& error) {
    throw UsageError(error.what());
  }
}

Checked as_checked(const View<char>& buffer, const ElementType& type) {
  const Field numbers{"", std::string(type.scalar), 0, type.bytes / type.scalar_bytes()};
  return untyped::checked(buffer, type.bytes, {&numbers, 1});
}

/// A .npy file holds a struct as plain numbers or bytes, and a vector of three with its padding.
/// Only the kernel says what those mean. Empty for a union, whose meaning nobody knows.
std::optional<Checked> as_checked(const View<char>& buffer, const Parameter& parameter) {
  const bool is_padded_vector = parameter.fields.size() == 1 && parameter.fields[0].count == 3;
  if (parameter.fields.empty() || (!parameter.scalar_type.empty() && !is_padded_vector) ||
      buffer.size() % parameter.bytes != 0) {
    return std::nullopt;
  }
  std::vector<Field> fields = parameter.fields;
  std::size_t end = 0;
  for (Field& field : fields) {
    const std::optional<ElementType> type = element_type(field.scalar_type);
    if (!type || field.offset < end) return std::nullopt;
    end = field.offset + field.count * type->bytes;
    field.scalar_type = type->scalar;
  }
  return untyped::checked(buffer, parameter.bytes, fields);
}

Space parse_space(const TuneOptions& options, const BuildOptions& fixed) {
  Space space{{}, options.constraints};
  for (const std::string& text : options.parameters) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos)
      throw UsageError(fmt::format("write --param '{}' as NAME=a,b,c", text));
    Knob& knob = space.knobs.emplace_back(text.substr(0, equals), std::vector<std::string>{});
    if (fixed.defines.contains(knob.name))
      throw UsageError(fmt::format("{} is given with both -D and --param", knob.name));
    for (const std::string_view field : split(std::string_view(text).substr(equals + 1), ',')) {
      const std::size_t first = field.find_first_not_of(' ');
      if (first == std::string_view::npos)
        throw UsageError(fmt::format("--param '{}' has an empty value", text));
      knob.values.emplace_back(field.substr(first, field.find_last_not_of(' ') + 1 - first));
    }
  }
  if (space.knobs.empty()) throw UsageError("the space is empty: give at least one --param");
  return space;
}

}  // namespace

KernelProblem::KernelProblem(const SourceOptions& source, const RunOptions& run,
                             const TuneOptions& options)
    : problem{.name = run.kernel,
              .space = parse_space(options, source.build_options()),
              .options = source.build_options(),
              .tolerance = options.tolerance,
              .budget = options.budget,
              .seed = options.seed,
              .check_writes = options.check_writes},
      run_(run),
      default_(from_command_line([&] { return default_configuration(problem.space); })),
      range_(parse_sizes(run.range, "--range")),
      group_(run.group.empty() ? Sizes{} : parse_sizes(run.group, "--group")) {
  for (const std::string& text : run.arguments) {
    const bool is_local = text.starts_with("local:");
    local_bytes_.push_back(is_local ? parse_sizes(text.substr(6), "local:") : Sizes{});
    if (local_bytes_.back().size() > 1)
      throw UsageError(fmt::format("'{}' has several sizes", text));
    arguments_.emplace_back(is_local ? "local:0" : text);
  }
  problem.source = Source::from_file(run.file);
  for (RunArgument& argument : arguments_) argument.load();
  read_references(options.references);
}

KernelProblem::Sizes KernelProblem::parse_sizes(const std::string& text, const char* what) const {
  const bool is_plain = text.find_first_not_of("0123456789x") == std::string::npos &&
                        text.find_first_of("0123456789") == 0;
  Sizes sizes;
  for (const std::string_view field : split(text, is_plain ? 'x' : ',')) {
    const std::string& size = sizes.emplace_back(field);
    from_command_line([&] { return evaluate_expression(size, problem.space, default_); });
  }
  static_cast<void>(as_range(std::vector<std::size_t>(sizes.size()), what));
  return sizes;
}

void KernelProblem::read_references(const std::vector<std::string>& references) {
  right_.resize(arguments_.size());
  for (const std::string& text : references) {
    const auto argument = std::ranges::find_if(arguments_, [&](const RunArgument& it) {
      return !it.output.empty() && text.starts_with(it.output + '=');
    });
    if (argument == arguments_.end())
      throw UsageError(
          fmt::format("--reference '{}' must start with an output's file and =", text));
    const std::string path = text.substr(argument->output.size() + 1);
    const Array& right = right_[argument - arguments_.begin()].emplace(read_npy(path));
    if (right.type.name != argument->array->type.name || right.shape != argument->array->shape)
      throw Error(fmt::format("{} differs from {} in its type or shape", path, argument->output));
  }
  for (std::size_t at = 0; at < arguments_.size() && !references.empty(); ++at) {
    if (!arguments_[at].output.empty() && !right_[at])
      throw UsageError(fmt::format("give a --reference for {} too", arguments_[at].output));
  }
}

std::string KernelProblem::description() const {
  return fmt::format("{} {} {}", run_.range, run_.group, fmt::join(run_.arguments, " "));
}

std::vector<std::string_view> KernelProblem::data() const {
  std::vector<std::string_view> arrays;
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    if (arguments_[at].array) arrays.emplace_back(arguments_[at].array->bytes);
    if (right_[at]) arrays.emplace_back(right_[at]->bytes);
  }
  return arrays;
}

std::vector<std::size_t> KernelProblem::evaluate(const Sizes& sizes,
                                                 const Configuration& configuration) const {
  std::vector<std::size_t> values;
  for (const std::string& size : sizes) {
    const std::int64_t value = evaluate_expression(size, problem.space, configuration).value_or(0);
    if (value <= 0)
      throw InvalidArgument("a size of the range, group or local memory is not above 0");
    values.push_back(static_cast<std::size_t>(value));
  }
  return values;
}

KernelProblem::Geometry KernelProblem::geometry_of(const Configuration& configuration) const {
  Geometry geometry{configuration, as_range(evaluate(range_, configuration), "--range")};
  if (!group_.empty()) geometry.group.emplace(as_range(evaluate(group_, configuration), "--group"));
  for (const Sizes& bytes : local_bytes_) {
    std::optional<Local>& local = geometry.locals.emplace_back();
    if (!bytes.empty()) local = Local{evaluate(bytes, configuration)[0]};
  }
  return geometry;
}

void KernelProblem::launch(const Queue& queue, const Candidate& candidate) {
  const Kernel kernel = candidate.program->kernel(run_.kernel);
  if (!geometry_ || geometry_->configuration != candidate.configuration)
    geometry_ = geometry_of(candidate.configuration);
  std::vector<Argument> values;
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    if (arguments_.size() == kernel.parameters().size())
      arguments_[at].check_against(kernel.parameters()[at]);
    const std::optional<Local>& local = geometry_->locals[at];
    values.push_back(local ? *local : arguments_[at].value.value_or(buffers_[at]));
  }
  if (geometry_->group) {
    queue.launch_list(kernel, geometry_->range, *geometry_->group, values);
  } else {
    queue.launch_list(kernel, geometry_->range, values);
  }
  if (!std::exchange(has_launched_, true)) take_layouts_from(kernel);
}

void KernelProblem::take_layouts_from(const Kernel& kernel) {
  for (std::size_t at = 0; at < kernel.parameters().size(); ++at) {
    if (!arguments_[at].array) continue;
    if (const auto checked = as_checked(buffers_[at], kernel.parameters()[at]))
      problem.buffers[at] = *checked;
  }
}

std::vector<bool> KernelProblem::inputs() const {
  std::vector<bool> inputs;
  for (const RunArgument& argument : arguments_) inputs.push_back(argument.output.empty());
  return inputs;
}

void KernelProblem::put_on(const Queue& queue) {
  for (const RunArgument& argument : arguments_) {
    // Every argument has a place, so that messages count buffers as the command line does.
    const View<char> buffer = buffers_.emplace_back(argument.to_device(queue));
    problem.buffers.push_back(argument.array ? as_checked(buffer, argument.array->type) : buffer);
  }
  problem.run = [this, queue](const Candidate& candidate) { launch(queue, candidate); };
  if (std::ranges::none_of(right_, &std::optional<Array>::has_value)) return;
  problem.reference = [this, queue] {
    for (std::size_t at = 0; at < right_.size(); ++at) {
      if (right_[at]) queue.upload(right_[at]->bytes, buffers_[at]);
    }
  };
}

}  // namespace stoker::cli
