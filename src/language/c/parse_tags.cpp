// The Parser's structs, unions and enums, with their layouts.

#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.hpp"
#include "language/c/parser.hpp"

namespace stoker::language::c {
namespace {

/// Packing overrides a type's alignment, a member's own attribute overrides packing, and
/// `#pragma pack` limits them all. Only the record's own attribute is above that limit.
void lay_out(Record& record, const std::vector<Declarator>& members, const Attributes& attributes,
             std::size_t pack) {
  for (const Declarator& member : members) {
    const bool is_packed = attributes.is_packed || member.attributes.is_packed;
    std::size_t alignment = std::max<std::size_t>(is_packed ? 1 : alignment_of(member.type),
                                                  member.attributes.alignment);
    if (pack != 0) alignment = std::min(alignment, pack);
    const std::size_t offset = record.is_union ? 0 : round_up(record.bytes, alignment);
    record.members.push_back(
        {member.name != nullptr ? member.name->text : "", member.type, offset});
    record.bytes = std::max(record.bytes, offset + bytes_of(member.type));
    record.alignment = std::max(record.alignment, alignment);
    record.depth = std::max(record.depth, depth_of(member.type) + 1);
  }
  record.alignment = std::max<std::size_t>(record.alignment, attributes.alignment);
  record.bytes = round_up(record.bytes, record.alignment);
}

bool holds(Scalar scalar, SignedBits value) {
  return wrapped(value, scalar) == static_cast<Bits>(value);
}

/// An enum is unsigned unless it has a negative value.
Scalar enum_scalar(SignedBits least, SignedBits most, bool is_packed) {
  for (std::size_t bytes = is_packed ? 1 : 4; bytes < 8; bytes *= 2) {
    const Scalar scalar = integer_of(bytes, least < 0);
    if (holds(scalar, least) && holds(scalar, most)) return scalar;
  }
  return integer_of(8, least < 0);
}

}  // namespace

const Parser::Tag* Parser::find_tag(const std::string& name, bool only_innermost) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->tags.find(name); found != scope->tags.end())
      return &found->second;
    if (only_innermost) break;
  }
  return nullptr;
}

Type Parser::record_specifier() {
  const bool is_union = cursor_.take() == "union";
  Attributes own;
  attributes(own);
  const std::string name = cursor_.peek().is_identifier() ? cursor_.take().text : "";
  if (name.empty() && !cursor_.at({"{"})) cursor_.expected("a name or '{'");
  const Tag* known = name.empty() ? nullptr : find_tag(name, cursor_.at({"{", ";"}));
  Record* record = known != nullptr
                       ? known->record
                       : &unit_.records.emplace_back(Record{name, unit_.records.size(), is_union});
  if (record == nullptr || record->is_union != is_union)
    fail(fmt::format("{} is the tag of another kind of type", name));
  Type type{.kind = Type::Kind::record, .record = record};
  if (!name.empty() && known == nullptr) scopes_.back().tags.emplace(name, Tag{type, record});
  if (!cursor_.at({"{"})) {
    require_known(own);
    if (!record->order && (own.is_packed || own.alignment != 0))
      fail("an attribute of layout must stand on the type's definition");
    return type;
  }

  pragmas();
  const std::size_t pack = pack_;
  const Scoped outside(in_parameters_, false);
  std::vector<Declarator> members;
  for (cursor_.take(); !cursor_.accept("}");) member_declaration(members);
  attributes(own);
  require_known(own);
  if (record->order) fail(fmt::format("{} is defined twice", describe(type)));
  lay_out(*record, members, own, pack);
  record->order = definitions_++;
  return within_limits(type);
}

void Parser::member_declaration(std::vector<Declarator>& members) {
  constexpr std::size_t kMaxMembers = 16384;
  if (cursor_.accept(";")) return;
  if (cursor_.accept("_Static_assert")) return static_assertion();
  const std::size_t first = cursor_.position();
  const Specifiers specified = specifiers();
  if (cursor_.at({";", "}"})) {
    const bool defines_record =
        specified.type.is_record() && unit_.syntax.mentions({first, cursor_.position()}, {"{"});
    if (defines_record && specified.type.record->tag.empty())
      members.push_back({nullptr, specified.type, specified.attributes});
    require_known(specified.attributes);
    return;
  }
  do {
    Declarator declared = declarator(specified);
    if (cursor_.at({":"})) fail("OpenCL C has no bit-fields");
    if (declared.name == nullptr) cursor_.expected("a name");
    require_known(declared.attributes);
    // A flexible array takes no room.
    if (declared.type.is_array() && !declared.type.count) declared.type.count = 0;
    if (!is_complete(declared.type))
      fail(fmt::format("the size of the member {} is not known", declared.name->text));
    members.push_back(std::move(declared));
    if (members.size() > kMaxMembers) exceed(cursor_.where(), "this type has over 16,384 members");
  } while (cursor_.accept(","));
  if (!cursor_.at({"}"})) cursor_.expect(";");
}

Type Parser::enum_specifier() {
  cursor_.take();
  Attributes own;
  attributes(own);
  const std::string name = cursor_.peek().is_identifier() ? cursor_.take().text : "";
  if (!cursor_.accept("{")) {
    const Tag* known = find_tag(name, false);
    if (known == nullptr || known->record != nullptr)
      fail(fmt::format("enum {} is not defined", name));
    return known->type;
  }

  std::vector<std::pair<std::string, SignedBits>> large;
  SignedBits least = 0;
  SignedBits most = 0;
  Scalar written = Scalar::i32;
  for (SignedBits value = 0; !cursor_.accept("}"); ++value) {
    const Token& enumerator = cursor_.take_identifier();
    Attributes of_enumerator;
    attributes(of_enumerator);
    require_known(of_enumerator);
    if (cursor_.accept("=")) {
      const Operand given = builder_.value(conditional());
      value = builder_.integer_constant(given);
      written = given->type.scalar;
    }
    if (!holds(written, value)) written = integer_of(8, is_signed(written));
    least = std::min(least, value);
    most = std::max(most, value);
    const Scalar widest = integer_of(8, least < 0);
    if (!holds(widest, least) || !holds(widest, most)) fail("no integer type holds this enum");
    const bool is_int = holds(Scalar::i32, value);
    if (!is_int) large.emplace_back(enumerator.text, value);
    declare(enumerator, builder_.integer(value, is_int ? Scalar::i32 : written));
    if (!cursor_.at({"}"})) cursor_.expect(",");
  }
  attributes(own);
  require_known(own);
  Type type = number(enum_scalar(least, most, own.is_packed));
  type.is_enum = true;
  type.alignment = own.alignment;
  // An enumerator that no int holds has had its value's type, and now gets that of its enum.
  for (const auto& [enumerator, value] : large)
    scopes_.back().names[enumerator] = builder_.integer(value, type.scalar);
  if (!name.empty() && !scopes_.back().tags.emplace(name, Tag{type, nullptr}).second)
    fail(fmt::format("enum {} is defined twice", name));
  return type;
}

}  // namespace stoker::language::c
