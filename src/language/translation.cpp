#include "language/translation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "embedded/language.hpp"
#include "language/analysis.hpp"
#include "language/built_ins.hpp"
#include "language/c/parse.hpp"
#include "language/cuda_signatures.hpp"
#include "language/hidden_arguments.hpp"
#include "language/includes.hpp"
#include "language/merging.hpp"
#include "language/nesting.hpp"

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
                                 target.instructions.architecture),
                     "stoker");
  } else {
    predefine(preprocessor, target, options.math);
  }
  preprocessor.run(define_lines(options), "the defines");
  return preprocessor;
}

void translate_for_cuda(const Syntax& syntax, Translation& translation) {
  const c::Unit unit = c::parse(syntax, c::Reading::everything);
  // NVRTC can turn contraction off only for a whole program.
  if (unit.turns_contraction_off) translation.math = Math::strict;
  translation.kernels = portable_signatures(unit);
  translation.cuda = cuda::write(unit, translation.kernels);
  translation.merge_key = std::to_string(static_cast<int>(translation.math));
}

/// C99 leaves `asm` and `typeof` free for a program's own names, but NVIDIA's compiler does not.
Syntax rename_gnu_keywords(Syntax syntax) {
  for (std::size_t at = 0; at < syntax.size(); ++at) {
    if (syntax.is(at, {"asm", "typeof"}) && syntax[at + 1] != "(" &&
        !syntax[at + 1].is_identifier())
      syntax.replace(at, "__stoker_name_" + syntax[at].text);
  }
  return std::move(syntax).edited();
}

void translate_for_opencl(Syntax syntax, const Target& target, Translation& translation) {
  translation.kernels = portable_signatures(c::parse(syntax, c::Reading::declarations));
  syntax = separate_called_kernels(std::move(syntax));
  syntax = add_hidden_arguments(std::move(syntax), translation.kernels, target);
  translation.syntax = rename_gnu_keywords(std::move(syntax));
  const Merging merging = plan_merging(translation.syntax);
  translation.own_names = merging.own_names;
  if (merging.key)
    translation.merge_key = fmt::format("{} {}", static_cast<int>(translation.math), *merging.key);
}

/// Each member gets a namespace of its own, inside the library's.
std::string link_for_cuda(std::span<const Translation* const> members) {
  std::set<std::string> library_names;
  std::set<std::string> helpers;
  std::string text;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const cuda::Source& source = members[index]->cuda;
    library_names.insert(source.library_names.begin(), source.library_names.end());
    helpers.insert(source.helpers.begin(), source.helpers.end());
    for (const Signature& kernel : members[index]->kernels) {
      text += fmt::format("#undef {0}\n#define {0} {1}\n", placeholder(kernel.name),
                          symbol(kernel.name, index));
    }
    text += fmt::format("namespace source{} {{\n{}}}\n", index, source.text);
  }
  return fmt::format("namespace stoker {{\n{}{}{}}}\n", cuda_library(library_names),
                     fmt::join(helpers, ""), text);
}

std::string link_for_opencl(std::span<const Translation* const> members, const Target& target) {
  std::string text;
  std::set<std::string> identifiers;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const Translation& member = *members[index];
    std::map<std::string, std::string> rename;
    for (const Signature& kernel : member.kernels) {
      rename[placeholder(kernel.name)] = symbol(kernel.name, index);
    }
    if (members.size() > 1) {
      for (const std::string& name : member.own_names)
        rename[name] = fmt::format("{}_s{}", name, index);
    }
    text += print(member.syntax, rename);
    for (std::size_t at = 0; at < member.syntax.size(); ++at) {
      if (member.syntax[at].is_identifier()) identifiers.insert(member.syntax[at].text);
    }
  }
  return opencl_prologue(identifiers, target, members.front()->math) + text;
}

/// Runs `read`, unless the source is beyond the front end. Its compiler is the judge then.
template <class Read>
void try_to(const Read& read) {
  try {
    read();
  } catch (const LimitError&) {
    throw;
  } catch (const BuildError&) {
  }
}

}  // namespace

Translation translate(const Source& source, const BuildOptions& options, const Target& target) {
  Preprocessor preprocessor = preprocessor_for(source, options, target);
  Tokens written = preprocessor.run(source.text, source.name);
  Translation translation;
  translation.dependencies = preprocessor.dependencies();
  translation.math = options.math;

  Tokens tokens = built_in_header(written, target, options.math);
  translation.uses_built_ins = !tokens.empty();
  std::move(written.begin(), written.end(), std::back_inserter(tokens));
  translation.tokens = tokens.size();
  Syntax syntax(std::move(tokens));
  check_nesting(syntax);
  if (target.dialect == Dialect::cuda_cpp) {
    translate_for_cuda(syntax, translation);
  } else {
    translate_for_opencl(std::move(syntax), target, translation);
  }
  return translation;
}

std::string symbol(const std::string& kernel, std::size_t index) {
  return fmt::format("{}_k{}", kernel, index);
}

std::string link(std::span<const Translation* const> members, const Target& target) {
  return target.dialect == Dialect::cuda_cpp ? link_for_cuda(members)
                                             : link_for_opencl(members, target);
}

std::string as_written(const Source& source, const BuildOptions& options) {
  try_to([&] { check_nesting(Syntax(lex(source.text, start_of(source.name), source.language))); });
  const bool no_contraction = options.math == Math::strict && source.language == Language::portable;
  const std::size_t mark = source.text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  // A compiler would take a NUL in a comment for the end of the source.
  std::string text = source.text.substr(mark);
  std::ranges::replace(text, '\0', ' ');
  return fmt::format("{}{}#line 1 {}\n{}\n",
                     no_contraction ? "#pragma OPENCL FP_CONTRACT OFF\n" : "",
                     define_lines(options), quote(source.name), text);
}

std::vector<std::filesystem::path> folders_for_as_written(const Source& source,
                                                          const BuildOptions& options) {
  std::vector folders{std::filesystem::absolute(source.name).parent_path()};
  for (const auto& folder : options.include_dirs)
    folders.push_back(std::filesystem::absolute(folder));
  return folders;
}

bool needs_front_end(const Source& source, const std::optional<Translation>& translation,
                     const Target& target) {
  if (source.language != Language::portable) return false;
  if (target.dialect != Dialect::opencl_c) return true;
  return translation ? translation->uses_built_ins
                     : source.text.find("stoker_") != std::string::npos;
}

Location first_mention(std::string_view name, const Source& source, const BuildOptions& options,
                       const Target& target) {
  Tokens tokens;
  try {
    tokens = preprocessor_for(source, options, target).run(source.text, source.name);
  } catch (const BuildError&) {
    // Only its compiler can follow this source.
  }
  auto found = std::ranges::adjacent_find(
      tokens, [&](const Token& token, const Token& next) { return token == name && next == "("; });
  if (found == tokens.end()) found = std::ranges::find(tokens, name, &Token::text);
  return found == tokens.end() ? Location{start_of(source.name).file, 0} : found->where;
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
  Inspection inspection{.kernels = {}, .dependencies = possible_includes(source, options)};
  Preprocessor preprocessor = preprocessor_for(source, options, target);
  const Syntax reported(lex(declarations, start_of(source.name)));
  if (source.language == Language::cuda) {
    std::vector<Signature> read;
    try {
      read = cuda_signatures(Syntax(preprocessor.run(source.text, source.name)));
    } catch (const BuildError&) {
      // NVRTC has taken it, and has told enough to launch its kernels.
    }
    inspection.kernels = reconcile(cuda_signatures(reported), read);
    return inspection;
  }

  // The driver may have taken other branches than the front end would, so judge all the text.
  bool grouped =
      reveals_groups(lex(source.text + '\n' + define_lines(options) + ';', start_of(source.name)));
  if (!grouped && looks_for_files(source, options)) {
    grouped = true;
    try_to([&] { grouped = reveals_groups(preprocessor.run(source.text, source.name)); });
  }
  inspection.kernels = portable_signatures(c::parse(reported, c::Reading::declarations));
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
