// The Writer's statements, functions and kernels.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "base/numbers.hpp"
#include "language/cuda/writer.hpp"
#include "language/hidden_arguments.hpp"

namespace stoker::language::cuda {
namespace {

/// Programs read local arrays as wider vectors, which every OpenCL compiler's layout allows.
std::size_t local_alignment(const c::Variable& variable) {
  return std::max<std::size_t>(alignment_of(variable.type), variable.type.is_array() ? 16 : 1);
}

}  // namespace

Source write(const c::Unit& unit, std::vector<Signature>& kernels) {
  return Writer(unit).write(kernels);
}

Writer::Writer(const c::Unit& unit)
    : unit_(unit), asking_position_(unit.callers_where(&c::Function::asks_position)) {}

Source Writer::write(std::vector<Signature>& kernels) && {
  const auto refused =
      unit_.callers_where([](const c::Function& function) { return !function.refusal.empty(); });
  std::string prototypes;
  std::string definitions;
  auto signature = kernels.begin();
  for (const c::Function* kernel : unit_.kernels()) {
    if (const auto cause = refused.find(kernel); cause != refused.end()) {
      signature->refusal = cause->second->refusal;
    } else {
      definitions += kernel_definition(*kernel, *signature);
    }
    ++signature;
  }
  // Writing one may add to the list.
  for (std::size_t next = 0; next < functions_to_write_.size(); ++next) {
    const c::Function& function = *functions_to_write_[next];
    const std::string head = function_head(function);
    prototypes += head + ";\n";
    // In C, a function may end without a value if its caller wants none.
    definitions +=
        fmt::format("{} {{{}{}{}}}\n", head, local_variables(function, nullptr), body(function),
                    function.type.target->is_void() ? "" : " return {}; ");
  }
  source_.text = data_definitions() + prototypes + definitions;
  // Either of these lets a load take memory for unchanging, and so come before the kernel's wait.
  const bool may_load_early = source_.text.find("__restrict__") != std::string::npos ||
                              source_.text.find(".nc") != std::string::npos;
  for (Signature& each : kernels) each.may_start_early = !may_load_early;
  return std::move(source_);
}

std::string Writer::function_head(const c::Function& function) {
  Texts parameters;
  for (const c::FunctionParameter& parameter : function.parameters())
    parameters.push_back(declaration(*parameter.variable));
  if (asking_position_.contains(&function))
    parameters.emplace_back("const __stoker_launch __stoker_at");
  return fmt::format("static {} {} {}({})", function.is_never_inlined ? "__noinline__" : "inline",
                     type(*function.type.target), numbered(function.name, 'f', function.id),
                     fmt::join(parameters, ", "));
}

std::string Writer::kernel_definition(const c::Function& kernel, Signature& signature) {
  Texts parameters;
  std::string prologue =
      local_variables(kernel, &signature.dynamic_local_bytes) + " __wait_for_earlier_kernel();";
  for (const c::FunctionParameter& parameter : kernel.parameters()) {
    const c::Variable& named = *parameter.variable;
    if (signature.parameters[parameters.size()].kind != ParameterKind::local) {
      parameters.push_back(declaration(named));
      continue;
    }
    // The host passes a local pointer as an offset into the group's dynamic shared memory.
    const std::string offset = numbered("offset", 'p', named.id);
    parameters.push_back("ulong " + offset);
    prologue += fmt::format(" {} = ({})(__dynamic_shared + {});", declaration(named),
                            type(named.type), offset);
  }
  parameters.emplace_back("const __stoker_launch __stoker_at");
  if (!signature.depends_on_groups) prologue += " if (__stoker_is_padding(__stoker_at)) return;";
  const auto& group = signature.required_group;
  const std::size_t threads = group[0] * group[1] * group[2];
  return fmt::format("extern \"C\" __global__ void {}{}({}) {{{}{}}}\n",
                     threads == 0 ? "" : fmt::format("__launch_bounds__({}) ", threads),
                     placeholder(kernel.name), fmt::join(parameters, ", "), prologue, body(kernel));
}

/// CUDA has only 48 KiB of static shared memory. A kernel that needs more takes it from the
/// dynamic kind, and `dynamic_bytes` tells how much.
std::string Writer::local_variables(const c::Function& function, std::size_t* dynamic_bytes) {
  constexpr std::size_t kMaxStaticBytes = 48 * kKiB;
  constexpr std::size_t kDynamicAlignment = 128;
  std::string as_static;
  std::string as_dynamic;
  std::size_t end = 0;
  for (const c::Variable* variable : function.local_variables) {
    const std::size_t alignment = local_alignment(*variable);
    const std::string spelled = type(variable->type);
    const std::string name = numbered(variable->name, 'v', variable->id);
    end = round_up(end, alignment);
    as_static += fmt::format(" __shared__ __align__({}) {} {};", alignment, spelled, name);
    as_dynamic += fmt::format(" {0}& {1} = *({0}*)(__dynamic_shared + {2});", spelled, name, end);
    end += bytes_of(variable->type);
    if (alignment > kDynamicAlignment) dynamic_bytes = nullptr;
  }
  if (end <= kMaxStaticBytes || dynamic_bytes == nullptr) return as_static;
  *dynamic_bytes = end;
  return as_dynamic;
}

std::string Writer::body(const c::Function& function) {
  line_ = {};
  statement(*function.body);
  std::string text;
  for (const auto& [id, temporary] : std::exchange(temporaries_, {}))
    text += " " + declaration(*temporary) + ";";
  return text + std::exchange(body_, "");
}

/// Leads the compiler's messages to the user's line.
void Writer::mark_line(const Location& where) {
  if (where.file == line_.file && where.line == line_.line) return;
  body_ += where.file == line_.file
               ? fmt::format("\n#line {}\n", where.line)
               : fmt::format("\n#line {} {}\n", where.line, quote(*where.file));
  line_ = where;
}

void Writer::statement(const c::Statement& node) {
  using Kind = c::Statement::Kind;
  mark_line(node.where);
  if (node.kind == Kind::loop || node.kind == Kind::do_loop) return loop(node);
  if (node.kind == Kind::assembly) return assembly(node);
  const std::string value = node.value != nullptr ? expression(node.value) : "";
  switch (node.kind) {
    case Kind::block:
      body_ += " {";
      for (const c::Statement* child : node.children) statement(*child);
      body_ += " }";
      break;
    case Kind::declaration:
      body_ += " " + declaration(*node.variable) + ";";
      break;
    case Kind::branch:
    case Kind::selection:
      body_ += (node.kind == Kind::branch ? " if (" : " switch (+") + value + ")";
      statement(*node.children[0]);
      if (node.children.size() == 1) break;
      body_ += " else";
      statement(*node.children[1]);
      break;
    case Kind::case_label:
      body_ += node.value != nullptr ? " case " + value + ":;" : " default:;";
      break;
    case Kind::label:
      body_ += " " + numbered("label", 'l', node.label) + ":;";
      break;
    case Kind::jump:
      body_ += " goto " + numbered("label", 'l', node.label) + ";";
      break;
    case Kind::break_out:
      body_ += " break;";
      break;
    case Kind::next_round:
      body_ += " continue;";
      break;
    case Kind::exit:
      body_ += " return " + value + ";";
      break;
    default:
      body_ += " " + value + ";";
  }
}

void Writer::loop(const c::Statement& node) {
  const std::string test = node.value != nullptr ? expression(node.value) : "";
  const std::string step = node.step != nullptr ? expression(node.step) : "";
  if (node.unroll) {
    body_ += *node.unroll == 0 ? "\n#pragma unroll\n"
                               : fmt::format("\n#pragma unroll {}\n", *node.unroll);
    line_.line = 0;
  }
  const bool tests_first = node.kind == c::Statement::Kind::loop;
  body_ += tests_first ? fmt::format(" for (; {}; {})", test, step) : " do";
  statement(*node.children[0]);
  if (!tests_first) body_ += " while (" + test + ");";
}

void Writer::assembly(const c::Statement& node) {
  Texts outputs;
  Texts inputs;
  for (const auto& [constraint, place] : node.outputs)
    outputs.push_back(fmt::format("{}({})", constraint, expression(place)));
  for (const auto& [constraint, value] : node.inputs)
    inputs.push_back(fmt::format("{}({})", constraint, exactly(value)));
  const std::string clobbers = fmt::format("{}", fmt::join(node.clobbers, ", "));
  body_ += fmt::format(" asm{}({} : {} : {}{});", node.is_volatile ? " volatile" : "", node.text,
                       fmt::join(outputs, ", "), fmt::join(inputs, ", "),
                       clobbers.empty() ? "" : " : " + clobbers);
}

}  // namespace stoker::language::cuda
