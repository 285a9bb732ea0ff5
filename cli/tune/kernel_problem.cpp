#include "tune/kernel_problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/hash.hpp"
#include "base/text.hpp"
#include "tune/fingerprint.hpp"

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

detail::ElementLayout layout_of(const ElementType& type) {
  using Kind = detail::Numbers::Kind;
  const Kind whole = type.code[0] == 'i' ? Kind::signed_integer : Kind::unsigned_integer;
  const std::size_t bytes = type.scalar_bytes();
  return {type.bytes, {{type.is_floating() ? Kind::floating : whole, bytes, type.bytes / bytes}}};
}

/// A .npy file holds a struct as plain numbers or bytes, and a vector of three with its padding.
/// Only the kernel says what those mean. Empty for a union, whose meaning nobody knows.
std::optional<detail::ElementLayout> layout_of(const Parameter& parameter, const Array& array) {
  const bool is_padded_vector = parameter.fields.size() == 1 && parameter.fields[0].count == 3;
  if (parameter.fields.empty() || (!parameter.scalar_type.empty() && !is_padded_vector) ||
      *size_in_bytes(array.type, array.shape) % parameter.bytes != 0) {
    return std::nullopt;
  }
  detail::ElementLayout layout{parameter.bytes, {}};
  std::size_t end = 0;
  for (const Field& field : parameter.fields) {
    const std::optional<ElementType> type = element_type(field.scalar_type);
    if (!type || field.offset < end) return std::nullopt;
    end = field.offset + field.count * type->bytes;
    layout.add(layout_of(*type).repeated(field.count, end - field.offset), field.offset);
  }
  return layout;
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
              .check_writes = options.check_writes},
      space(from_command_line([&] { return tune::ConstrainedSpace(problem.space); })),
      run_(run),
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
    sizes.push_back(
        from_command_line([&] { return tune::Formula(std::string(field), problem.space.knobs); }));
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

std::string KernelProblem::fingerprint() const {
  std::string text = fmt::format(
      "{} {} {} {} {}", tune::fingerprint(problem, space.configuration(space.default_point())),
      run_.range, run_.group, fmt::join(run_.arguments, " "), problem.tolerance);
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    if (arguments_[at].array) text += hash(arguments_[at].array->bytes);
    if (right_[at]) text += hash(right_[at]->bytes);
  }
  return hash(text);
}

std::vector<std::size_t> KernelProblem::evaluate(Sizes& sizes, const Configuration& configuration) {
  std::vector<std::size_t> values;
  for (tune::Formula& size : sizes) {
    const std::int64_t value = size.at(space.point(configuration).value()).value_or(0);
    if (value <= 0)
      throw InvalidArgument("a size of the range, group or local memory is not above 0");
    values.push_back(static_cast<std::size_t>(value));
  }
  return values;
}

void KernelProblem::launch(const Queue& queue, const Candidate& candidate) {
  const Kernel kernel = candidate.program->kernel(run_.kernel);
  const Configuration& configuration = candidate.configuration;
  std::vector<Argument> values;
  for (std::size_t at = 0; at < arguments_.size(); ++at) {
    if (arguments_.size() == kernel.parameters().size())
      arguments_[at].check_against(kernel.parameters()[at]);
    values.push_back(local_bytes_[at].empty()
                         ? arguments_[at].value.value_or(buffers_[at])
                         : Local{evaluate(local_bytes_[at], configuration)[0]});
  }
  const Range range = as_range(evaluate(range_, configuration), "--range");
  if (group_.empty()) {
    queue.launch_list(kernel, range, values);
  } else {
    queue.launch_list(kernel, range, Group(as_range(evaluate(group_, configuration), "--group")),
                      values);
  }
  if (!std::exchange(has_launched_, true)) take_layouts_from(kernel);
}

void KernelProblem::take_layouts_from(const Kernel& kernel) {
  for (std::size_t at = 0; at < kernel.parameters().size(); ++at) {
    if (!arguments_[at].array) continue;
    if (const auto layout = layout_of(kernel.parameters()[at], *arguments_[at].array))
      problem.buffers[at].layout = *layout;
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
    Checked checked(buffers_.emplace_back(argument.to_device(queue)));
    if (argument.array) checked.layout = layout_of(argument.array->type);
    problem.buffers.push_back(checked);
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
