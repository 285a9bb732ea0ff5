#include "language/translation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "embedded/language.hpp"
#include "language/analysis.hpp"
#include "language/built_ins.hpp"
#include "language/cuda/rewriter.hpp"
#include "language/hidden_arguments.hpp"
#include "language/merging.hpp"

namespace stoker::language {
namespace {

std::string define_lines(const BuildOptions& options) {
  std::string lines;
  for (const auto& [name, text] : options.defines)
    lines += fmt::format("#define {} {}\n", name, text);
  return lines;
}

Preprocessor preprocessor_for(const Source& source, const BuildOptions& options,
                              const Target& target) {
  Preprocessor preprocessor(options.include_dirs, source.language);
  if (source.language == Language::cuda) {
    preprocessor.run(fmt::format("#define __CUDACC__ 1\n#define __CUDACC_RTC__ 1\n"
                                 "#define __cplusplus 202002L\n#define __CUDA_ARCH__ {}0\n",
                                 target.ptx_architecture),
                     "stoker");
  } else {
    predefine(preprocessor, target, options.math);
  }
  preprocessor.run(define_lines(options), "the defines");
  return preprocessor;
}

bool turns_contraction_off(const Token& token) {
  return token.kind == TokenKind::pragma && token.text == "OPENCL FP_CONTRACT OFF";
}

}  // namespace

Translation translate(const Source& source, const BuildOptions& options, const Target& target) {
  Preprocessor preprocessor = preprocessor_for(source, options, target);
  Tokens written = preprocessor.run(source.text, source.name);
  Translation translation;
  translation.dependencies = preprocessor.dependencies();
  // NVRTC can turn contraction off only for a whole program.
  const bool stricter =
      target.is_cuda && std::any_of(written.begin(), written.end(), turns_contraction_off);
  translation.math = stricter ? Math::strict : options.math;

  Tokens tokens = built_in_header(written, target, options.math);
  translation.uses_built_ins = !tokens.empty();
  std::move(written.begin(), written.end(), std::back_inserter(tokens));
  Syntax syntax = separate_called_kernels(Syntax(std::move(tokens)));
  translation.kernels = portable_signatures(syntax);
  syntax = add_hidden_arguments(std::move(syntax), translation.kernels, target);

  const Merging merging = plan_merging(syntax);
  translation.own_names = merging.own_names;
  if (merging.key) {
    translation.merge_key = fmt::format("{} {}", static_cast<int>(translation.math), *merging.key);
  }
  translation.syntax =
      target.is_cuda ? rewrite_for_cuda(std::move(syntax), translation.kernels) : std::move(syntax);
  return translation;
}

std::string symbol(const std::string& kernel, std::size_t index) {
  return fmt::format("{}_k{}", kernel, index);
}

std::string link(std::span<const Translation* const> members, const Target& target) {
  std::string text;
  std::set<std::string> identifiers;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Translation& member = *members[index];
    std::map<std::string, std::string> rename;
    for (const Signature& kernel : member.kernels) {
      rename[placeholder(kernel.name)] = symbol(kernel.name, index);
    }
    if (members.size() > 1 && target.is_cuda) text += fmt::format("namespace source{} {{", index);
    if (members.size() > 1 && !target.is_cuda) {
      for (const std::string& name : member.own_names)
        rename[name] = fmt::format("{}_s{}", name, index);
    }
    text += print(member.syntax, rename);
    if (members.size() > 1 && target.is_cuda) text += "}\n";
    for (std::size_t at = 0; at < member.syntax.size(); ++at) {
      if (member.syntax[at].is_identifier()) identifiers.insert(member.syntax[at].text);
    }
  }
  return prologue(identifiers, target, members.front()->math) + text + epilogue(target);
}

std::string as_written(const Source& source, const BuildOptions& options) {
  const bool no_contraction = options.math == Math::strict && source.language == Language::portable;
  const std::size_t mark = source.text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  return fmt::format("{}{}#line 1 {}\n{}\n",
                     no_contraction ? "#pragma OPENCL FP_CONTRACT OFF\n" : "",
                     define_lines(options), quote(source.name), source.text.substr(mark));
}

Dependencies included_by(const Source& source, const BuildOptions& options) {
  Preprocessor preprocessor = preprocessor_for(source, options, {});
  try {
    preprocessor.run(source.text, source.name);
  } catch (const BuildError&) {
    // Its build reports that.
  }
  return preprocessor.dependencies();
}

Inspection inspect(const Source& source, const BuildOptions& options, const Target& target,
                   std::string_view declarations) {
  Inspection inspection;
  Preprocessor preprocessor = preprocessor_for(source, options, target);
  if (source.language == Language::cuda) {
    inspection.kernels = cuda_signatures(Syntax(preprocessor.run(source.text, source.name)));
    inspection.dependencies = preprocessor.dependencies();
    return inspection;
  }

  // The driver may have taken other branches than the front end would, so judge all the text.
  const Tokens text = lex(source.text + '\n' + define_lines(options), start_of(source.name));
  const bool includes = std::find(text.begin(), text.end(), "include") != text.end();
  if (!includes) inspection.dependencies.emplace();
  const auto reveals = [](const Token& token) { return reveals_groups(token.text); };
  bool grouped = std::any_of(text.begin(), text.end(), reveals);
  if (includes && !grouped) {
    try {
      const Tokens expanded = preprocessor.run(source.text, source.name);
      grouped = std::any_of(expanded.begin(), expanded.end(), reveals);
    } catch (const BuildError&) {
      grouped = true;
    }
  }
  inspection.kernels = portable_signatures(Syntax(lex(declarations, start_of(source.name))));
  for (Signature& kernel : inspection.kernels) {
    kernel.as_written = true;
    kernel.depends_on_groups |= grouped;
  }
  return inspection;
}

void check_defines(const BuildOptions& options) {
  for (const auto& [name, text] : options.defines) {
    const std::string line = fmt::format("{} {}", name, text);
    const std::size_t last = line.find_last_not_of(" \t");
    bool valid = line.find_first_of("\r\n") == std::string::npos && last != std::string::npos &&
                 line[last] != '\\';
    try {
      const Location where = start_of("the defines");
      const Tokens head = lex(name, where);
      valid =
          valid && (head.size() == 1 || (head.size() > 2 && head[1] == "(" && head.back() == ")"));
      const Tokens words = lex(line, where);
      Macros().define(words, where);
    } catch (const BuildError&) {
      valid = false;
    }
    if (!valid) {
      throw InvalidArgument(fmt::format(
          "the define {}={} is not a macro name with text on one line", quote(name), quote(text)));
    }
  }
}

std::string_view front_end_version() { return embedded::language_version; }

}  // namespace stoker::language
