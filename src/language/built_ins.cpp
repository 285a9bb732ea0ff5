#include "language/built_ins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "embedded/language.hpp"
#include "language/outline.hpp"

namespace stoker::language {
namespace {

/// A part of the CUDA library, and the names that it may define.
struct LibraryPart {
  std::string_view text;
  Names names;
};

/// Parts define their functions directly, as `type function(`, or as `__MACRO(function`.
LibraryPart index_part(std::string_view text) {
  LibraryPart part{text, {}};
  const Tokens tokens = lex(text, start_of("stoker"));
  int depth = 0;
  for (std::size_t at = 2; at + 1 < tokens.size(); ++at) {
    depth += static_cast<int>(tokens[at] == "{") - static_cast<int>(tokens[at] == "}");
    const bool by_macro = tokens[at - 1] == "(" && tokens[at - 2].starts_line;
    const bool directly = tokens[at + 1] == "(" && tokens[at - 1] != "define" &&
                          (tokens[at - 1].is_identifier() || tokens[at - 1] == ">");
    if (depth == 0 && tokens[at].is_identifier() && (by_macro || directly) &&
        tokens[at] != "name" && tokens[at] != "sizeof") {
      part.names.insert(tokens[at].text);
    }
  }
  return part;
}

}  // namespace

void predefine(Preprocessor& preprocessor, const Target& target, Math math) {
  std::string text = fmt::format(
      "#define STOKER_CPU {:d}\n#define STOKER_GPU {:d}\n#define STOKER_SUB_GROUP_SIZE {}\n"
      "#define STOKER_LOCAL_MEMORY_BYTES {}\n#define __STOKER_CUDA_CPP {:d}\n"
      "#define __STOKER_PTX {}\n#define __STOKER_AMD {:d}\n#define __STOKER_INTEL {:d}\n",
      target.features.kind == DeviceKind::cpu, target.features.kind == DeviceKind::gpu,
      target.features.sub_group_size, target.features.local_memory_bytes,
      target.dialect == Dialect::cuda_cpp, target.instructions.ptx(),
      target.instructions.vendor == Vendor::amd, target.instructions.vendor == Vendor::intel);
  if (target.features.has_images) text += "#define __IMAGE_SUPPORT__ 1\n";
  if (math == Math::fast) text += "#define __FAST_RELAXED_MATH__ 1\n";
  for (const std::string& extension : target.features.extensions) {
    text += fmt::format("#define {} 1\n", extension);
  }
  preprocessor.run(text += embedded::predefined_cl, "stoker/predefined.cl");
}

Tokens built_in_header(const Tokens& source, const Target& target, Math math) {
  Names used;
  for (const Token& token : source) {
    if (token.is_identifier() && token.text.starts_with("stoker_")) used.insert(token.text);
  }
  if (used.empty()) return {};

  Preprocessor preprocessor({}, Language::portable);
  predefine(preprocessor, target, math);
  const auto uses = [&](std::string_view prefix) {
    const auto next = used.lower_bound(std::string(prefix));
    return next != used.end() && next->starts_with(prefix);
  };
  const bool uses_tiles =
      uses("stoker_tile_") || uses("stoker_left_") || uses("stoker_right_") || uses("stoker_sums_");
  Tokens tokens;
  const auto add = [&](std::string_view text, const std::string& name) {
    for (Token& token : preprocessor.run(text, name)) tokens.push_back(std::move(token));
  };
  if (uses_tiles || uses("stoker_sub_group_") || uses("stoker_group_"))
    add(embedded::sub_group_cl, "stoker/sub_group.cl");
  if (uses("stoker_group_")) add(embedded::group_cl, "stoker/group.cl");
  if (uses_tiles) add(embedded::tile_cl, "stoker/tile.cl");
  if (uses("stoker_atomic_")) add(embedded::atomic_cl, "stoker/atomic.cl");
  if (uses("stoker_random_")) add(embedded::random_cl, "stoker/random.cl");

  Syntax header(std::move(tokens));
  const Outline outline(header);
  used = outline.reached_from(std::move(used));
  for (const Function& function : outline.functions) {
    if (!used.contains(function.name)) header.erase(function.whole);
  }
  header = std::move(header).edited();
  const auto kept = header.tokens({0, header.size()});
  return {kept.begin(), kept.end()};
}

std::string cuda_library(const std::set<std::string>& names) {
  static const auto* const parts =
      new std::array{index_part(embedded::common_cuh),  index_part(embedded::math_cuh),
                     index_part(embedded::integer_cuh), index_part(embedded::relational_cuh),
                     index_part(embedded::convert_cuh), index_part(embedded::half_cuh),
                     index_part(embedded::memory_cuh),  index_part(embedded::atomic_cuh),
                     index_part(embedded::image_cuh)};
  std::string used;
  for (const LibraryPart& part : *parts) {
    if (std::ranges::any_of(names, [&](const auto& name) { return part.names.contains(name); }))
      used += part.text;
  }
  return fmt::format("{}{}{}{}", embedded::core_cuh, embedded::launch_cl,
                     used.empty() ? "" : embedded::traits_cuh, used);
}

std::string opencl_prologue(const std::set<std::string>& identifiers, const Target& target,
                            Math math) {
  const bool prefetches =
      target.features.kind == DeviceKind::cpu && identifiers.contains("prefetch");
  return fmt::format("{}{}{}{}", math == Math::strict ? "#pragma OPENCL FP_CONTRACT OFF\n" : "",
                     embedded::launch_cl,
                     identifiers.contains("__stoker_dot_pairs") ? embedded::dot_pairs_cl : "",
                     prefetches ? embedded::prefetch_cl : "");
}

}  // namespace stoker::language
