// A check takes a source the way that a build does (compile/steps.cpp), and then holds each kernel
// against the limits that its first launch would meet.

#include "stoker/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "check/diagnostics.hpp"
#include "check/named_targets.hpp"
#include "language/translation.hpp"

namespace stoker {
namespace {

class Checker {
 public:
  Checker(const Source& source, const BuildOptions& options, const offline::NamedTarget& named,
          const std::vector<std::string>& compiler_options)
      : source_(source),
        options_(options),
        compiler_options_(compiler_options),
        compiler_(named.compiler),
        target_(compiler_.target),
        result_{named.name, compiler_.name} {}

  BuildCheck run() && {
    try {
      if (options_.math == Math::strict && !target_.features.has_exact_division)
        throw BuildError(
            "error: strict math needs correctly rounded division, which this GPU lacks");
      if (source_.language == Language::portable) {
        check_portable();
      } else if (target_.dialect == language::Dialect::cuda_cpp) {
        check_as_written();
      } else {
        throw BuildError("error: it is CUDA C++, which only the target cuda takes");
      }
    } catch (const BuildError& error) {
      result_.log = error.what();
      result_.errors = offline::errors_in(result_.log, source_.name);
      for (Diagnostic& failure : result_.errors) place_by_quoted_name(failure);
    }
    return std::move(result_);
  }

 private:
  void check_portable() {
    std::optional<language::Translation> translation;
    try {
      translation = language::translate(source_, options_, target_);
      check_translated(*translation);
    } catch (const language::LimitError&) {
      throw;
    } catch (const BuildError& first) {
      if (language::needs_front_end(source_, translation, target_)) throw;
      try {
        check_as_written();
      } catch (const BuildError&) {
        // The compiler may only have failed to find an include.
        if (translation && !translation->dependencies.empty()) throw BuildError(first.what());
        throw;
      }
      result_.log = fmt::format("{} builds only as written, as its translation fails:\n{}\n{}",
                                source_.name, first.what(), result_.log);
    }
  }

  void check_translated(const language::Translation& translation) {
    const std::array members{&translation};
    const offline::Report report = compile({language::link(members, target_), translation.math});
    for (const language::Signature& signature : translation.kernels)
      add_kernel(signature, language::symbol(signature.name, 0), report);
  }

  void check_as_written() {
    const offline::Report report =
        compile({language::as_written(source_, options_), options_.math,
                 language::folders_for_as_written(source_, options_), true});
    std::vector<language::Signature> signatures;
    if (source_.language == Language::cuda) {
      signatures = language::inspect(source_, options_, target_, report.declarations).kernels;
    } else {
      for (const CheckedKernel& kernel : report.kernels)
        signatures.emplace_back().name = kernel.name;
    }
    for (const language::Signature& signature : signatures)
      add_kernel(signature, signature.name, report);
  }

  offline::Report compile(const backend::Compilation& compilation) {
    offline::Report report = compiler_.compile(compilation, compiler_options_);
    result_.log = report.log;
    for (const std::string& symbol : report.undefined)
      add_error(symbol, fmt::format("{} is used but never defined", symbol));
    return report;
  }

  void add_kernel(const language::Signature& signature, const std::string& symbol,
                  const offline::Report& report) {
    const auto found = std::ranges::find(report.kernels, symbol, &CheckedKernel::name);
    CheckedKernel kernel = found == report.kernels.end() ? CheckedKernel{} : *found;
    kernel.name = signature.name;
    if (kernel.local_memory_bytes) *kernel.local_memory_bytes += signature.dynamic_local_bytes;

    const std::size_t earlier_errors = result_.errors.size();
    if (!signature.refusal.empty()) {
      Diagnostic& error =
          result_.errors.emplace_back(offline::diagnostic_from(signature.refusal, source_.name));
      error.message = fmt::format("kernel {} cannot run: {}", kernel.name, error.message);
    } else if (found == report.kernels.end()) {
      add_error(kernel.name, fmt::format("the compiler made no code for kernel {}", kernel.name));
    }
    const auto hold_to = [&](std::size_t limit, std::size_t needed, const char* unit) {
      if (needed <= limit) return;
      add_error(kernel.name, fmt::format("kernel {} needs {} {}, and {} has {}", kernel.name,
                                         needed, unit, result_.target, limit));
    };
    const auto& group = signature.required_group;
    hold_to(target_.features.max_group_size, group[0] * group[1] * group[2], "items in a group");
    hold_to(target_.features.local_memory_bytes, kernel.local_memory_bytes.value_or(0),
            "bytes of local memory");
    kernel.ok = report.undefined.empty() && result_.errors.size() == earlier_errors;
    result_.kernels.push_back(std::move(kernel));
  }

  /// The error's place is where the source first declares `name`.
  void add_error(const std::string& name, std::string message) {
    const language::Location where = language::first_mention(name, source_, options_, target_);
    result_.errors.push_back({*where.file, where.line, std::move(message)});
  }

  /// A code generator knows no lines, but quotes the name of the kernel that it gave up on.
  void place_by_quoted_name(Diagnostic& error) const {
    const std::vector<std::string_view> parts = split(error.message, '\'');
    if (error.line != 0 || parts.size() < 3) return;
    std::string_view name = parts[1];
    const std::string suffix = language::symbol("", 0);
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    const language::Location where = language::first_mention(name, source_, options_, target_);
    error.file = *where.file;
    error.line = where.line;
  }

  const Source& source_;
  const BuildOptions& options_;
  const std::vector<std::string>& compiler_options_;
  const offline::Compiler& compiler_;
  const language::Target& target_;
  BuildCheck result_;
};

}  // namespace

BuildCheck check_build(const Source& source, std::string_view target, const BuildOptions& options,
                       const std::vector<std::string>& compiler_options) {
  language::check_defines(options);
  return Checker(source, options, offline::look_up_target(target), compiler_options).run();
}

}  // namespace stoker
