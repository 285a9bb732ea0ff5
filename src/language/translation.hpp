#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "language/cuda/source.hpp"
#include "language/preprocessor.hpp"
#include "language/signature.hpp"
#include "language/syntax.hpp"
#include "language/target.hpp"
#include "stoker/source.hpp"

namespace stoker::language {

/// One portable source, rewritten for a target.
struct Translation {
  Syntax syntax{{}};       ///< for an OpenCL compiler
  cuda::Source cuda;       ///< for NVRTC
  std::size_t tokens = 0;  ///< of the source, as a measure of the work to compile it
  std::vector<Signature> kernels;
  Dependencies dependencies;
  Math math = Math::standard;  ///< a pragma in the source can make it stricter than was asked
  bool uses_built_ins = false;
  std::set<std::string> own_names;  ///< all that it defines at file scope
  /// Translations with equal keys may be compiled together. One without a key compiles alone.
  std::optional<std::string> merge_key;
};

/// Throws BuildError if the source is wrong, or is written in a way that it cannot follow.
Translation translate(const Source& source, const BuildOptions& options, const Target& target);

/// The text to compile for translations that share a merge key.
std::string link(std::span<const Translation* const> members, const Target& target);

/// What `link` calls a kernel of the member at `index`.
std::string symbol(const std::string& kernel, std::size_t index);

/// The source as it was written, after its defines, for a compiler to preprocess by itself.
/// Throws LimitError if it shows a nesting that would crash the compiler.
std::string as_written(const Source& source, const BuildOptions& options);

/// Where that compiler looks for includes.
std::vector<std::filesystem::path> folders_for_as_written(const Source& source,
                                                          const BuildOptions& options);

/// Whether there is no use in compiling the source as written, once its translation has failed or
/// has not compiled. Only an OpenCL compiler takes portable source, and none has the built-in
/// header.
bool needs_front_end(const Source& source, const std::optional<Translation>& translation,
                     const Target& target);

/// Where the preprocessed source first has `name` before a parenthesis, or else anywhere. If it
/// never does, the line is 0.
Location first_mention(std::string_view name, const Source& source, const BuildOptions& options,
                       const Target& target);

struct Inspection {
  std::vector<Signature> kernels;
  std::optional<Dependencies> dependencies;  ///< empty if they cannot be known
};

/// What can be told of source that is compiled as written. `declarations` holds the kernels' heads
/// as its compiler reports them.
Inspection inspect(const Source& source, const BuildOptions& options, const Target& target,
                   std::string_view declarations);

/// What the source includes on a plain device, as far as it can be followed.
Dependencies included_by(const Source& source, const BuildOptions& options);

/// Throws InvalidArgument if a define is not one macro on one line.
void check_defines(const BuildOptions& options);

/// Changes whenever the front end or its headers do.
std::string_view front_end_version();

}  // namespace stoker::language
