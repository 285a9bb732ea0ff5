// The Parser's attributes and pragmas. One that is not listed here is refused: it may change a
// layout or a result.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/text.hpp"
#include "language/c/parser.hpp"

namespace stoker::language::c {
namespace {

/// These are hints, promises and requests for warnings. No result depends on them.
bool is_harmless_attribute(std::string_view name) {
  return one_of(name, {"always_inline",
                       "amdgpu_flat_work_group_size",
                       "amdgpu_num_sgpr",
                       "amdgpu_num_vgpr",
                       "amdgpu_waves_per_eu",
                       "annotate",
                       "artificial",
                       "assume_aligned",
                       "cold",
                       "const",
                       "convergent",
                       "deprecated",
                       "fallthrough",
                       "flatten",
                       "format",
                       "gnu_inline",
                       "hot",
                       "internal_linkage",
                       "leaf",
                       "may_alias",
                       "nodebug",
                       "noduplicate",
                       "nonnull",
                       "noreturn",
                       "nosvm",
                       "nothrow",
                       "optnone",
                       "pure",
                       "returns_nonnull",
                       "unused",
                       "used",
                       "vec_type_hint",
                       "visibility",
                       "warn_unused_result",
                       "weak",
                       "work_group_size_hint"});
}

bool is_harmless_pragma(std::string_view text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"OPENCL EXTENSION",
                                              "OPENCL SELECT_ROUNDING_MODE rte",
                                              "clang diagnostic",
                                              "clang loop",
                                              "clang optimize",
                                              "GCC diagnostic",
                                              "GCC ivdep",
                                              "GCC optimize",
                                              "GCC system_header",
                                              "GCC warning",
                                              "STDC CX_LIMITED_RANGE",
                                              "STDC FENV_ACCESS OFF",
                                              "STDC FENV_ACCESS DEFAULT",
                                              "endregion",
                                              "ivdep",
                                              "mark",
                                              "message",
                                              "nounroll_and_jam",
                                              "novector",
                                              "nv_diag",
                                              "omp simd",
                                              "region",
                                              "unroll_and_jam",
                                              "vector",
                                              "warning"},
      [&](std::string_view start) { return text.starts_with(start); });
}

std::size_t unroll_count(SignedBits count) {
  return static_cast<std::size_t>(std::clamp<SignedBits>(count, 1, INT32_MAX));
}

}  // namespace

bool Parser::at_attribute() const {
  return cursor_.at({"__attribute__", "__attribute", "_Alignas"});
}

void Parser::attributes(Attributes& into) {
  while (at_attribute()) {
    const bool is_alignas = cursor_.take() == "_Alignas";
    cursor_.expect("(");
    if (is_alignas) {
      const SignedBits value = starts_type(0) ? alignment_of(type_name()) : integer_constant();
      if (value != 0) into.alignment = std::max(into.alignment, alignment_from(value));
    } else {
      cursor_.expect("(");
      do {
        if (!cursor_.at({",", ")"})) attribute(into);
      } while (cursor_.accept(","));
      cursor_.expect(")");
    }
    cursor_.expect(")");
  }
}

std::uint32_t Parser::alignment_from(SignedBits value) const {
  if (value <= 0 || value > (1 << 28) || !std::has_single_bit(static_cast<std::uint32_t>(value)))
    fail("an alignment must be a power of two");
  return static_cast<std::uint32_t>(value);
}

void Parser::attribute(Attributes& into) {
  constexpr std::uint32_t kDefaultAlignment = 16;
  const Token& word = cursor_.take_identifier();
  std::string_view name = word.text;
  if (name.size() > 4 && name.starts_with("__") && name.ends_with("__"))
    name = name.substr(2, name.size() - 4);
  const auto numbers = [&] {
    std::vector<SignedBits> values;
    if (!cursor_.at({"("})) return values;
    for (const Operand argument : arguments())
      values.push_back(builder_.integer_constant(argument));
    return values;
  };

  if (name == "aligned") {
    const auto values = numbers();
    into.alignment =
        std::max(into.alignment, values.empty() ? kDefaultAlignment : alignment_from(values[0]));
  } else if (name == "packed") {
    into.is_packed = true;
  } else if (name == "overloadable") {
    into.is_overloadable = true;
  } else if (name == "noinline") {
    into.is_never_inlined = true;
  } else if (name == "ext_vector_type") {
    const auto values = numbers();
    const auto is_width = [](SignedBits n) { return (n >= 2 && n <= 4) || n == 8 || n == 16; };
    if (values.size() != 1 || !is_width(values[0])) fail("a vector has 2, 3, 4, 8 or 16 lanes");
    into.vector_lanes = static_cast<std::size_t>(values[0]);
  } else if (name == "reqd_work_group_size") {
    const auto values = numbers();
    if (values.size() != 3 || std::ranges::min(values) <= 0 || std::ranges::max(values) > 1 << 20)
      fail("reqd_work_group_size needs three positive numbers");
    std::ranges::copy(values, into.required_group.begin());
  } else if (name == "opencl_unroll_hint") {
    const auto values = numbers();
    into.unroll = values.empty() ? 0 : unroll_count(values[0]);
  } else if (name == "unavailable") {
    const bool has_message = cursor_.accept("(");
    into.unavailable = has_message ? strings() : "";
    if (has_message) cursor_.expect(")");
  } else {
    // The host and every device are little-endian, so `endian` changes nothing.
    if (!is_harmless_attribute(name) && name != "endian") into.unknown = &word;
    if (cursor_.at({"("})) cursor_.skip();
  }
}

void Parser::require_known(const Attributes& found) const {
  if (found.unknown == nullptr) return;
  language::fail(found.unknown->where,
                 fmt::format("the attribute {} is not part of OpenCL C 1.2", found.unknown->text));
}

std::optional<std::size_t> Parser::pragmas() {
  std::optional<std::size_t> unroll;
  while (!pragmas_.empty() && pragmas_.begin()->first <= cursor_.position()) {
    const auto next = pragmas_.extract(pragmas_.begin());
    const std::string& text = next.mapped().text;
    // A loop's hint may name variables, so it is read only in its own place.
    const bool is_hint = text.starts_with("unroll") || text.starts_with("GCC unroll");
    if (is_hint && (next.key() != cursor_.position() || function_ == nullptr)) continue;
    if (reading_ == Reading::declarations && !text.starts_with("pack")) continue;
    if (const auto asked = pragma(next.mapped())) unroll = asked;
  }
  return unroll;
}

std::optional<std::size_t> Parser::pragma(const Token& token) {
  if (is_harmless_pragma(token.text)) return std::nullopt;
  const Syntax words(lex(token.text, token.where));
  const Scoped reading_words(cursor_, Cursor(words, token.where));
  if (cursor_.accept("nounroll")) return 1;
  if (cursor_.peek(1) == "unroll") cursor_.accept("GCC");
  if (cursor_.accept("unroll")) return cursor_.at_end() ? 0 : unroll_count(integer_constant());
  if (cursor_.accept("pack")) {
    pack_pragma();
  } else if (words.mentions({1, 3}, {"FP_CONTRACT", "contract"}) && words.size() <= 6) {
    unit_.turns_contraction_off |= words.mentions({2, words.size()}, {"OFF", "off"});
  } else {
    fail(fmt::format("#pragma {} is not part of OpenCL C 1.2", token.text));
  }
  return std::nullopt;
}

void Parser::pack_pragma() {
  cursor_.expect("(");
  if (cursor_.at({")"})) {
    pack_ = 0;
  } else if (cursor_.accept("push")) {
    pushed_packs_.push_back(pack_);
    cursor_.accept(",");
  } else if (cursor_.accept("pop")) {
    if (!pushed_packs_.empty()) pack_ = pushed_packs_.back();
    if (!pushed_packs_.empty()) pushed_packs_.pop_back();
    cursor_.accept(",");
  }
  if (cursor_.accept(")")) return;
  const SignedBits limit = integer_constant();
  if (limit > 16) fail("#pragma pack takes 1, 2, 4, 8 or 16");
  pack_ = limit == 0 ? 0 : alignment_from(limit);
  cursor_.expect(")");
}

}  // namespace stoker::language::c
