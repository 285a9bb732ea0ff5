// The Writer's types, constants and program variables.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/numbers.hpp"
#include "language/cuda/writer.hpp"

namespace stoker::language::cuda {
namespace {

using c::Scalar;

std::string scalar_name(Scalar scalar) {
  if (scalar == Scalar::i8) return "signed char";
  if (scalar == Scalar::i128) return "__int128";
  return scalar == Scalar::u128 ? "unsigned __int128" : std::string(name_of(scalar));
}

std::string number_text(c::Bits value, Scalar scalar) {
  const auto low = static_cast<std::uint64_t>(value);
  if (is_real(scalar)) {
    const double real = c::real_of_bits(value);
    const bool is_float = scalar == Scalar::f32;
    if (std::isfinite(real)) return fmt::format("({:a}{})", real, is_float ? "f" : "");
    if (!is_float) return fmt::format("__builtin_bit_cast(double, {:#x}ul)", low);
    return fmt::format("__builtin_bit_cast(float, {:#x}u)",
                       std::bit_cast<std::uint32_t>(static_cast<float>(real)));
  }
  if (scalar == Scalar::i32 && value <= INT32_MAX) return std::to_string(low);
  if (bytes_of(scalar) <= 8) return fmt::format("(({}){:#x}ul)", scalar_name(scalar), low);
  return fmt::format("(({})((unsigned __int128){:#x}ul << 64 | {:#x}ul))", scalar_name(scalar),
                     static_cast<std::uint64_t>(value >> 64U), low);
}

/// The 64-bit words that hold some bytes, without the zeros at their end.
std::vector<std::uint64_t> words_of(std::string_view bytes) {
  bytes = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  std::vector<std::uint64_t> words(divide_up(bytes.size(), sizeof(std::uint64_t)));
  if (!bytes.empty()) std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

}  // namespace

std::string numbered(const std::string& name, char kind, std::size_t id) {
  const auto is_plain = [](char letter) { return letter > '$' && letter <= 'z'; };
  return fmt::format("{}_{}{}", std::ranges::all_of(name, is_plain) ? name : "", kind, id);
}

bool is_plain_member(const c::Record& record, const c::Member& member) {
  const std::size_t alignment = natural_alignment(member.type);
  // C++ gives an empty struct a byte, and has no empty array.
  return member.offset % alignment == 0 && alignment <= record.alignment &&
         bytes_of(member.type) != 0;
}

/// An object's own qualifiers are left out: the front end has checked `const`, and each access
/// applies `volatile`.
std::string Writer::type(const c::Type& of) {
  if (of.is_vector()) return fmt::format("__vector<{}, {}>", scalar_name(of.scalar), of.lanes);
  if (of.is_number()) return scalar_name(of.scalar);
  if (of.is_array())
    return fmt::format("__array<{}, {}>", type(*of.target), std::max(of.count.value_or(1), 1UL));
  if (of.is_record()) {
    if (records_.insert(of.record).second) records_to_write_.push_back(of.record);
    return numbered(of.record->tag, 'r', of.record->id);
  }
  if (of.is_sampler()) return "uint";
  if (of.is_image()) {
    // Even if no function is called, this needs the library's part for images, which needs half's.
    source_.library_names.insert({"get_image_width", "vload_half"});
    return fmt::format("__image<{}, {}>", axes_of(of.handle), has_layers(of.handle));
  }
  if (!of.is_pointer()) return "void";
  // A void pointer counts in bytes.
  const bool has_size = is_complete(*of.target) || of.target->is_aggregate();
  return (has_size ? type(*of.target) : "char") +
         (of.target->qualifiers.is_read_only() ? " const*" : "*");
}

std::string Writer::declaration(const c::Variable& variable) {
  const c::Type& of = variable.type;
  const bool is_overaligned = alignment_of(of) > natural_alignment(of);
  return fmt::format("{}{}{} {}",
                     is_overaligned ? fmt::format("alignas({}) ", alignment_of(of)) : "", type(of),
                     of.is_pointer() && of.qualifiers.is_restrict ? " __restrict__" : "",
                     numbered(variable.name, 'v', variable.id));
}

std::string Writer::constant(const c::Type& of, const c::Constant& known) {
  const auto first = static_cast<std::int64_t>(known.lanes[0]);
  if (known.base != nullptr) {
    return fmt::format("(({})((char const*)&{} + {}))", type(of), use_program_variable(*known.base),
                       first);
  }
  if (of.is_pointer()) return fmt::format("(({}){})", type(of), number_text(first, Scalar::u64));
  if (of.is_sampler()) return number_text(known.lanes[0], Scalar::u32);
  if (of.is_scalar()) return number_text(known.lanes[0], of.scalar);
  Texts lanes;
  for (const c::Bits one : known.lanes) lanes.push_back(number_text(one, of.scalar));
  return fmt::format("{}{{{{{}}}}}", type(of), fmt::join(lanes, ", "));
}

std::string Writer::use_program_variable(const c::Variable& variable) {
  if (!variable.order) fail(line_, fmt::format("{} is declared, but never defined", variable.name));
  if (program_variables_.insert(&variable).second) program_variables_to_write_.push_back(&variable);
  return numbered(variable.name, 'v', variable.id);
}

/// The layout is the front end's. Bytes fill each gap that C++ would not leave by itself.
std::string Writer::record_definition(const c::Record& record) {
  const std::string name = numbered(record.tag, 'r', record.id);
  std::string members;
  std::size_t end = 0;
  const auto fill_to = [&](std::size_t offset) {
    members += fmt::format(" uchar gap{}[{}];", end, offset - (record.is_union ? 0 : end));
  };
  // Bytes that belong to a member must be in the C++ struct, or a copy could leave them out.
  bool has_hidden_member = false;
  for (std::size_t index = 0; index < record.members.size(); ++index) {
    const c::Member& member = record.members[index];
    if (!is_plain_member(record, member)) {
      has_hidden_member = true;
      continue;
    }
    const std::size_t start =
        has_hidden_member ? end : round_up(end, natural_alignment(member.type));
    if (start < member.offset) fill_to(member.offset);
    members += fmt::format(" {} {};", type(member.type), numbered(member.name, 'm', index));
    end = std::max(end, member.offset + bytes_of(member.type));
  }
  if ((has_hidden_member ? end : round_up(end, record.alignment)) < record.bytes)
    fill_to(record.bytes);
  return fmt::format("{} alignas({}) {} {{{} }};\nstatic_assert(sizeof({}) == {});\n",
                     record.is_union ? "union" : "struct", record.alignment, name, members, name,
                     std::max(record.bytes, record.alignment));
}

/// It is written as plain words between the addresses that it holds, which serves every type.
std::string Writer::program_variable_definition(const c::Variable& variable) {
  constexpr std::size_t kWord = sizeof(std::uint64_t);
  std::string members;
  Texts values;
  std::size_t written = 0;
  const auto words_to = [&](std::size_t end) {
    if (end <= written) return;
    members += fmt::format(" ulong at{}[{}];", written, divide_up(end - written, kWord));
    const auto words = words_of(std::string_view(variable.bytes).substr(written, end - written));
    values.push_back(fmt::format("{{{:#x}}}", fmt::join(words, ", ")));
  };
  for (const auto& [offset, address] : variable.addresses) {
    words_to(offset);
    members += fmt::format(" char const* at{};", offset);
    values.push_back(fmt::format("(char const*)&{} + {}", use_program_variable(*address.base),
                                 static_cast<std::int64_t>(address.lanes[0])));
    written = offset + kWord;
  }
  words_to(variable.bytes.size());
  // Programs read tables as wider vectors, as OpenCL compilers' layouts let them.
  const std::size_t alignment = std::max<std::size_t>(alignment_of(variable.type), 16);
  return fmt::format(
      "struct alignas({0}) {1}_t {{{2} }};\nstatic __device__ {3}{1}_t {1} = {{{4}}};\n", alignment,
      numbered(variable.name, 'v', variable.id), members,
      variable.type.qualifiers.is_read_only() ? "const " : "", fmt::join(values, ", "));
}

std::string Writer::data_definitions() {
  std::map<std::size_t, std::string> in_order;
  // Writing one may add to these lists.
  for (std::size_t next = 0; next < program_variables_to_write_.size(); ++next) {
    const c::Variable& variable = *program_variables_to_write_[next];
    in_order[*variable.order] = program_variable_definition(variable);
  }
  std::string text;
  for (std::size_t next = 0; next < records_to_write_.size(); ++next) {
    const c::Record& record = *records_to_write_[next];
    text += fmt::format("{} {};\n", record.is_union ? "union" : "struct",
                        numbered(record.tag, 'r', record.id));
    if (record.order) in_order[*record.order] = record_definition(record);
  }
  for (const auto& [order, definition] : in_order) text += definition;
  return text;
}

}  // namespace stoker::language::cuda
