// The Parser's specifiers and declarators.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "language/c/parser.hpp"

namespace stoker::language::c {
namespace {

std::optional<ImageAccess> access_named(const Token& word) {
  if (one_of(word.text, {"read_only", "__read_only"})) return ImageAccess::read_only;
  if (one_of(word.text, {"write_only", "__write_only"})) return ImageAccess::write_only;
  if (one_of(word.text, {"read_write", "__read_write"})) return ImageAccess::read_write;
  return std::nullopt;
}

/// Adds the qualifier that a word names, if it names one.
bool add_qualifier(const Token& word, Qualifiers& into) {
  if (one_of(word.text, {"global", "__global"})) {
    into.space = Space::global;
  } else if (one_of(word.text, {"constant", "__constant"})) {
    into.space = Space::constant;
  } else if (one_of(word.text, {"local", "__local"})) {
    into.space = Space::local;
  } else if (word == "const") {
    into.is_const = true;
  } else if (one_of(word.text, {"volatile", "__volatile__"})) {
    into.is_volatile = true;
  } else if (one_of(word.text, {"restrict", "__restrict", "__restrict__"})) {
    into.is_restrict = true;
  } else {
    return one_of(word.text, {"private", "__private"}) || access_named(word);
  }
  return true;
}

/// Adds the storage class or function specifier that a word names, if it names one.
bool add_storage(const Token& word, Specifiers& into) {
  into.is_typedef |= word == "typedef";
  into.is_extern |= word == "extern";
  into.is_static |= word == "static";
  into.is_kernel |= one_of(word.text, {"kernel", "__kernel"});
  into.is_inferred |= word == "__auto_type";
  return one_of(word.text, {"typedef", "extern", "static", "kernel", "__kernel", "__auto_type",
                            "inline", "__inline", "__inline__", "_Noreturn", "register", "auto"});
}

bool is_integer_word(const Token& word) {
  return one_of(word.text, {"signed", "unsigned", "char", "short", "int", "long"});
}

/// The type of words such as `long unsigned int`. Empty if they make none.
std::optional<Type> integer_type(const std::multiset<std::string>& words) {
  const std::size_t longs = words.count("long");
  const std::size_t sizes = words.count("char") + words.count("short") + (longs == 0 ? 0 : 1);
  if (sizes > 1 || longs > 2 || words.count("signed") + words.count("unsigned") > 1 ||
      words.count("int") + words.count("char") > 1) {
    return std::nullopt;
  }
  const std::size_t bytes = words.contains("char") ? 1 : words.contains("short") ? 2 : 4U << longs;
  return number(integer_of(bytes, !words.contains("unsigned")));
}

}  // namespace

std::optional<Type> Parser::named_type(const Token& token) const {
  if (!token.is_identifier()) return std::nullopt;
  const Symbol* symbol = find(token.text);
  if (symbol == nullptr) return predefined_type(token.text);
  const auto* type = std::get_if<Type>(symbol);
  return type == nullptr ? std::nullopt : std::optional(*type);
}

bool Parser::starts_type(std::size_t ahead) const {
  const Token& word = cursor_.peek(ahead);
  if (!word.is_identifier()) return false;
  Specifiers storage;
  // C99 leaves `typeof` free for the program's own use.
  const bool is_typeof = one_of(word.text, {"__typeof", "__typeof__"}) ||
                         (word == "typeof" && find(word.text) == nullptr);
  return add_qualifier(word, storage.type.qualifiers) || add_storage(word, storage) ||
         is_integer_word(word) || is_typeof || named_type(word) ||
         one_of(word.text,
                {"void", "struct", "union", "enum", "_Alignas", "__attribute__", "__attribute"});
}

/// Takes a whole type that is not made of integer words, if one stands here.
std::optional<Type> Parser::type_specifier() {
  if (cursor_.at({"struct", "union"})) return record_specifier();
  if (cursor_.at({"enum"})) return enum_specifier();
  if (cursor_.accept("void")) return Type{};
  if (std::optional<Type> named = named_type(cursor_.peek())) {
    cursor_.take();
    return named;
  }
  if (cursor_.at({"typeof", "__typeof", "__typeof__"}) && cursor_.peek(1) == "(") {
    cursor_.take();
    cursor_.expect("(");
    Type type = starts_type(0) ? type_name() : expression()->type;
    cursor_.expect(")");
    return type;
  }
  const Token& word = cursor_.peek();
  const Token& next = cursor_.peek(1);
  const bool is_followed_by_name =
      next == "*" || (next.is_identifier() && !next.text.starts_with("__attribute"));
  if (!word.is_identifier() || !is_followed_by_name) return std::nullopt;
  cursor_.take();
  if (reading_ == Reading::everything) fail(fmt::format("{} is not a type", word.text));
  return Type{.kind = Type::Kind::unknown};
}

Specifiers Parser::specifiers() {
  const std::size_t first = cursor_.position();
  Specifiers specified;
  Qualifiers qualifiers;
  std::multiset<std::string> integer_words;
  std::optional<Type> type;
  std::optional<ImageAccess> access;
  while (cursor_.peek().is_identifier()) {
    const Token& word = cursor_.peek();
    if (at_attribute()) {
      attributes(specified.attributes);
    } else if (const auto named = access_named(word)) {
      if (access.value_or(*named) != *named) fail("an image has only one access qualifier");
      access = named;
      cursor_.take();
    } else if (add_qualifier(word, qualifiers) || add_storage(word, specified) ||
               word == "__extension__") {
      cursor_.take();
    } else if (is_integer_word(word)) {
      integer_words.insert(cursor_.take().text);
    } else if (type || !integer_words.empty() || specified.is_inferred) {
      break;
    } else {
      type = type_specifier();
      if (!type) break;
    }
  }
  if (cursor_.position() == first) cursor_.expected("a type");
  // Without any word for it, the type is int.
  if (!type || !integer_words.empty()) type = type ? std::nullopt : integer_type(integer_words);
  if (!type) fail("these words do not make a type");
  if (access && type->is_image()) type->access = *access;
  specified.type = qualified(*type, qualifiers);
  return specified;
}

Type Parser::within_limits(Type type) const {
  constexpr std::uint32_t kMaxDepth = 128;
  constexpr std::size_t kMaxBytes = std::size_t{1} << 40U;
  if (depth_of(type) > kMaxDepth) exceed(cursor_.where(), "this type nests more than 128 deep");
  const Bits bytes = type.is_array() ? Bits{type.count.value_or(0)} * bytes_of(*type.target)
                                     : Bits{bytes_of(type)};
  if (bytes > kMaxBytes || type.count > kMaxBytes)
    exceed(cursor_.where(), "this type is larger than 1 TiB");
  return type;
}

Declarator Parser::declarator(const Specifiers& specified) {
  Declarator declared{nullptr, specified.type, specified.attributes};
  derive(declared);
  if (const std::size_t lanes = declared.attributes.vector_lanes; lanes != 0) {
    if (!declared.type.is_scalar() || declared.type.scalar == Scalar::boolean)
      fail(fmt::format("there are no vectors of {}", describe(declared.type)));
    declared.type = qualified(number(declared.type.scalar, lanes), declared.type.qualifiers);
  }
  return declared;
}

void Parser::derive(Declarator& declared) {
  Type& type = declared.type;
  for (attributes(declared.attributes); cursor_.accept("*");) {
    if (type.is(Type::Kind::function)) fail("OpenCL C has no pointers to functions");
    if (type.is_handle()) fail(fmt::format("there are no pointers to {}", describe(type)));
    type = within_limits(pointer_to(type));
    for (attributes(declared.attributes); add_qualifier(cursor_.peek(), type.qualifiers);
         attributes(declared.attributes)) {
      cursor_.take();
    }
  }
  if (cursor_.at({"("}) && cursor_.peek(1) != ")" && !starts_type(1)) {
    // In `(*p)[4]`, what follows the brackets applies first.
    const std::size_t inner = cursor_.position() + 1;
    cursor_.skip();
    type = suffixes(type);
    const std::size_t end = cursor_.position();
    cursor_.move_to(inner);
    derive(declared);
    cursor_.expect(")");
    cursor_.move_to(end);
  } else {
    if (cursor_.peek().is_identifier()) declared.name = &cursor_.take();
    type = suffixes(type);
  }
  attributes(declared.attributes);
}

Type Parser::suffixes(Type type) {
  if (cursor_.at({"("})) {
    if (type.is_array() || type.is(Type::Kind::function))
      fail(fmt::format("a function cannot return {}", describe(type)));
    Type function = pointer_to(unqualified(std::move(type)));
    function.kind = Type::Kind::function;
    function.parameters = std::make_shared<std::vector<FunctionParameter>>(parameter_list());
    return function;
  }
  std::vector<std::optional<std::size_t>> lengths;
  while (cursor_.accept("[")) lengths.push_back(array_length());
  for (auto length = lengths.rbegin(); length != lengths.rend(); ++length) {
    const bool may_be_incomplete = in_parameters_ && reading_ == Reading::declarations;
    if (!is_complete(type) && !may_be_incomplete)
      fail(fmt::format("there are no arrays of {}", describe(type)));
    if (bytes_of(type) % alignment_of(type) != 0)
      fail("the size of an array's element must be a multiple of its alignment");
    type = within_limits(array_of(type, *length));
  }
  return type;
}

/// Starts after the bracket. A parameter is a pointer, so its length may be anything.
std::optional<std::size_t> Parser::array_length() {
  Qualifiers ignored;
  while (in_parameters_ && (cursor_.at({"static"}) || add_qualifier(cursor_.peek(), ignored)))
    cursor_.take();
  if (in_parameters_ && cursor_.peek(1) == "]") cursor_.accept("*");
  if (cursor_.accept("]")) return std::nullopt;
  const Operand length = builder_.value(assignment());
  cursor_.expect("]");
  if (!length->constant && in_parameters_) return std::nullopt;
  if (!length->constant) fail("OpenCL C has no arrays of variable length");
  const SignedBits count = builder_.integer_constant(length);
  if (count < 0) fail("an array cannot have a negative length");
  return static_cast<std::size_t>(std::min<SignedBits>(count, SIZE_MAX));
}

std::vector<FunctionParameter> Parser::parameter_list() {
  const InnerScope scope(*this);
  if (in_parameters_) fail("OpenCL C has no pointers to functions");
  const Scoped inside(in_parameters_, true);
  std::vector<FunctionParameter> parameters;
  cursor_.expect("(");
  if (cursor_.accept(")")) return parameters;
  const bool starts_with_name = cursor_.peek().is_identifier() && !starts_type(0);
  if (starts_with_name && reading_ == Reading::everything &&
      (cursor_.peek(1) == "," || cursor_.peek(1) == ")"))
    return old_parameter_list();
  do {
    const std::size_t first = cursor_.position();
    const Declarator declared = declarator(specifiers());
    if (declared.type.is_void() && declared.name == nullptr && parameters.empty()) break;
    parameters.push_back(parameter(declared, first));
  } while (cursor_.accept(","));
  cursor_.expect(")");
  return parameters;
}

/// C's first form of a definition, as in `f(a, b) int a; char b; {`, from its first name on.
std::vector<FunctionParameter> Parser::old_parameter_list() {
  std::vector<std::string> names;
  do {
    names.push_back(cursor_.take_identifier().text);
  } while (cursor_.accept(","));
  cursor_.expect(")");
  std::map<std::string, FunctionParameter> typed;
  while (starts_type(0)) {
    const std::size_t first = cursor_.position();
    const Specifiers specified = specifiers();
    do {
      const FunctionParameter one = parameter(declarator(specified), first);
      typed.emplace(one.variable->name, one);
    } while (cursor_.accept(","));
    cursor_.expect(";");
  }
  std::vector<FunctionParameter> parameters;
  for (const std::string& name : names) {
    const auto found = typed.extract(name);
    if (!found) fail(fmt::format("{} is not a type", name));
    parameters.push_back(found.mapped());
  }
  return parameters;
}

/// Declares a parameter whose words run from `first` to the cursor.
FunctionParameter Parser::parameter(const Declarator& declared, std::size_t first) {
  if (reading_ == Reading::everything) require_known(declared.attributes);
  Type type = declared.type;
  if (type.is_array()) type = pointer_to(part_of(type, *type.target, 0));
  type.alignment = 0;
  Variable& variable = builder_.new_variable(declared.name != nullptr ? declared.name->text : "",
                                             type, Variable::Storage::automatic);
  if (declared.name != nullptr) declare(*declared.name, &variable);
  return {&variable, {first, cursor_.position()}};
}

Type Parser::type_name() {
  const Declarator declared = declarator(specifiers());
  if (declared.name != nullptr)
    fail(fmt::format("a type cannot hold the name {}", declared.name->text));
  require_known(declared.attributes);
  return declared.type;
}

}  // namespace stoker::language::c
