// The Parser's file scope, declarations and functions.

#include "language/c/parser.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace stoker::language::c {
namespace {

bool same_parameters(const Type& left, const Type& right) {
  return std::ranges::equal(*left.parameters, *right.parameters, [](auto one, auto other) {
    return same_type(one.variable->type, other.variable->type);
  });
}

/// An attribute can raise the alignment of a variable, but not lower it.
Type aligned_type(const Declarator& declared) {
  Type type = declared.type;
  if (declared.attributes.alignment > alignment_of(type))
    type.alignment = declared.attributes.alignment;
  return type;
}

/// Whether some brace of a declaration is neither a type's nor an initialiser's.
bool may_define_function(const Syntax& syntax, Extent declaration) {
  bool opens_type = false;
  for (std::size_t at = declaration.first; at < declaration.last && syntax[at] != "=";
       at = syntax.next(at)) {
    if (syntax[at] == "{" && !opens_type) return true;
    const bool is_attribute = syntax.is(at - 1, {"__attribute__", "__attribute"});
    if (syntax.is(at, {"(", "{"}) && !is_attribute) opens_type = false;
    opens_type |= syntax.is(at, {"struct", "union", "enum"});
  }
  return syntax.mentions(declaration, {"kernel", "__kernel"});
}

void require_version_1_2(const Type& type, const Location& where) {
  if (type.is_image() &&
      (type.handle == Handle::image2d_depth || type.access == ImageAccess::read_write)) {
    throw Unsupported(where, describe(type) + " is not part of OpenCL C 1.2");
  }
}

}  // namespace

Unit parse(const Syntax& source, Reading reading) { return Parser(source, reading).parse(); }

Parser::Parser(const Syntax& source, Reading reading)
    : reading_(reading), cursor_(unit_.syntax, start_of("stoker")) {
  // A pragma may stand between any two tokens, so it is kept out of the grammar's way.
  Tokens words;
  for (const Token& token : source.tokens({0, source.size()})) {
    if (token.kind == TokenKind::pragma) {
      pragmas_.emplace(words.size(), token);
    } else {
      words.push_back(token);
    }
  }
  unit_.syntax = Syntax(std::move(words));
}

Unit Parser::parse() && {
  for (pragmas(); !cursor_.at_end(); pragmas()) file_declaration();
  for (Variable* variable : tentative_) {
    if (!variable->order && is_complete(variable->type)) define_program_variable(*variable, {});
  }
  if (reading_ == Reading::declarations) guess_callees();
  return std::move(unit_);
}

/// Without the types in a body, a call counts for every function of that name.
void Parser::guess_callees() {
  const Syntax& syntax = unit_.syntax;
  for (Function& function : unit_.functions) {
    const Extent body = function.body_tokens.value_or(Extent{});
    std::set<std::string> names;
    for (std::size_t at = body.first; at < body.last; ++at) {
      const bool is_bracketed = syntax[at + 1] == ")" && syntax[at + 2] == "(";
      if (syntax.is_call(at) || is_bracketed) names.insert(syntax[at].text);
    }
    for (const std::string& name : names) {
      for (auto [known, last] = functions_.equal_range(name); known != last; ++known)
        function.callees.insert(known->second);
    }
  }
}

const Parser::Symbol* Parser::find(const std::string& name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const auto found = scope->names.find(name); found != scope->names.end())
      return &found->second;
  }
  return nullptr;
}

void Parser::declare(const Token& name, Symbol symbol) {
  const auto [known, is_new] = scopes_.back().names.try_emplace(name.text, symbol);
  if (is_new) return;
  const Symbol& old = known->second;
  bool repeats = old.index() == symbol.index() && !std::holds_alternative<Operand>(old);
  if (repeats && std::holds_alternative<Type>(old))
    repeats = same_type(std::get<Type>(old), std::get<Type>(symbol));
  if (repeats && std::holds_alternative<Variable*>(old))
    repeats = std::get<Variable*>(old) == std::get<Variable*>(symbol);
  if (!repeats) language::fail(name.where, fmt::format("{} is declared twice", name.text));
}

void Parser::file_declaration() {
  const std::size_t first = cursor_.position();
  try {
    Statements none;
    if (!cursor_.accept(";")) declaration(none);
  } catch (const LimitError&) {
    throw;
  } catch (const BuildError&) {
    if (reading_ == Reading::everything) throw;
    // The driver's compiler will judge it. A function cannot be left out, as a kernel may call it.
    const Syntax& syntax = unit_.syntax;
    const std::size_t end = syntax.find({first, syntax.size()}, {";"});
    if (may_define_function(syntax, {first, end})) throw;
    cursor_.move_to(end + 1);
  }
}

void Parser::static_assertion() {
  cursor_.expect("(");
  const bool holds = integer_constant() != 0;
  const std::string message = cursor_.accept(",") ? strings() : "";
  cursor_.expect(")");
  if (!holds) fail("a static assertion failed: " + message);
  cursor_.expect(";");
}

void Parser::declaration(Statements& into) {
  if (cursor_.accept("_Static_assert")) return static_assertion();
  const Specifiers specified = specifiers();
  if (cursor_.accept(";")) return require_known(specified.attributes);
  do {
    const Declarator declared = declarator(specified);
    if (declared.name == nullptr) cursor_.expected("a name");
    if (reading_ == Reading::everything || specified.is_typedef) require_known(declared.attributes);
    const Qualifiers& qualifiers = declared.type.qualifiers;
    if (specified.is_typedef) {
      declare_typedef(declared);
    } else if (declared.type.is(Type::Kind::function)) {
      Function& function = declare_function(specified, declared);
      if (cursor_.at({"{"}) && function_ == nullptr)
        return define_function(function, declared.type);
    } else if (function_ == nullptr || specified.is_static || specified.is_extern ||
               qualifiers.space == Space::constant) {
      declare_program_variable(specified, declared);
    } else {
      declare_function_variable(specified, declared, into);
    }
  } while (cursor_.accept(","));
  cursor_.expect(";");
}

void Parser::declare_typedef(const Declarator& declared) {
  Type type = declared.type;
  // Only here can an attribute lower an alignment.
  if (declared.attributes.alignment != 0) type.alignment = declared.attributes.alignment;
  for (const Type* part = &type; part != nullptr; part = part->target.get()) {
    if (part->qualifiers.space == Space::local) unit_.local_typedefs.insert(declared.name->text);
  }
  declare(*declared.name, std::move(type));
}

void Parser::declare_program_variable(const Specifiers& specified, const Declarator& declared) {
  const Token& name = *declared.name;
  if (declared.type.qualifiers.space == Space::local)
    fail(fmt::format("the local variable {} must be declared in a kernel, and not static",
                     name.text));
  Variable* unshared = nullptr;
  Variable*& variable =
      function_ == nullptr || specified.is_extern ? file_variables_[name.text] : unshared;
  if (variable == nullptr) {
    variable =
        &builder_.new_variable(name.text, aligned_type(declared), Variable::Storage::program);
  } else if (!same_type(variable->type, declared.type)) {
    fail(fmt::format("{} is declared again with another type", name.text));
  } else if (!variable->order && is_complete(declared.type)) {
    variable->type = aligned_type(declared);
  }
  declare(name, variable);

  const Syntax& syntax = unit_.syntax;
  const std::size_t end = syntax.find({cursor_.position(), syntax.size()}, {",", ";"});
  try {
    if (!cursor_.accept("=")) {
      if (!specified.is_extern) tentative_.push_back(variable);
      return;
    }
    if (declared.type.is_handle()) {
      if (variable->constant) fail(fmt::format("{} is defined twice", name.text));
      sampler_value(*variable);
      if (!variable->constant) fail(fmt::format("the value of {} is not a constant", name.text));
      return;
    }
    if (variable->order) fail(fmt::format("{} is defined twice", name.text));
    if (specified.is_inferred) fail("__auto_type works only for a variable of a function");
    define_program_variable(*variable, initialiser(variable->type));
  } catch (const Unsupported& reason) {
    variable->refusal = reason.what();
    cursor_.move_to(end);
  }
}

/// Reads what follows the `=`. A sampler never changes, so a constant one needs no storage.
Operand Parser::sampler_value(Variable& sampler) {
  if (sampler.type.is_image())
    fail(fmt::format("the image {} can only be a function's parameter", sampler.name));
  const Operand value = builder_.convert(assignment(), sampler.type);
  sampler.constant = value->constant;
  return value;
}

void Parser::declare_sampler(const Declarator& declared, Statements& into) {
  const Token& name = *declared.name;
  Variable& variable =
      builder_.new_variable(name.text, declared.type, Variable::Storage::automatic);
  declare(name, &variable);
  if (variable.type.is_sampler()) cursor_.expect("=");
  const Operand value = sampler_value(variable);
  into.push_back(
      add({.kind = Statement::Kind::declaration, .where = name.where, .variable = &variable}));
  into.push_back(evaluation(builder_.add({.kind = Expression::Kind::assign,
                                          .type = value->type,
                                          .operands = {builder_.variable(variable), value},
                                          .has_effects = true})));
}

void Parser::declare_function_variable(const Specifiers& specified, Declarator declared,
                                       Statements& into) {
  const Token& name = *declared.name;
  if (declared.type.is_handle()) return declare_sampler(declared, into);
  std::vector<InitialPart> parts;
  if (specified.is_inferred) {
    cursor_.expect("=");
    const Operand value = builder_.value(assignment());
    declared.type = qualified(value->type, declared.type.qualifiers);
    parts.push_back({0, value->type, value});
  }
  const bool is_local = declared.type.qualifiers.space == Space::local;
  Variable& variable =
      builder_.new_variable(name.text, aligned_type(declared),
                            is_local ? Variable::Storage::local : Variable::Storage::automatic);
  declare(name, &variable);
  const bool has_initialiser = specified.is_inferred || cursor_.accept("=");
  if (has_initialiser && is_local) fail("a local variable cannot have an initialiser");
  if (has_initialiser && !specified.is_inferred) parts = initialiser(variable.type);
  if (!is_complete(variable.type)) fail(fmt::format("the size of {} is not known", name.text));

  if (is_local) {
    function_->local_variables.push_back(&variable);
    return;
  }
  const std::vector<Operand> stores =
      has_initialiser ? initial_stores(variable, parts) : std::vector<Operand>{};
  if (variable.storage == Variable::Storage::program) return;
  into.push_back(
      add({.kind = Statement::Kind::declaration, .where = name.where, .variable = &variable}));
  for (const Operand store : stores) into.push_back(evaluation(store));
}

Function& Parser::declare_function(const Specifiers& specified, const Declarator& declared) {
  const Token& name = *declared.name;
  const Attributes& found = declared.attributes;
  declare(name, Overloads{});
  Function* function = nullptr;
  for (auto [known, last] = functions_.equal_range(name.text); known != last; ++known) {
    Function& earlier = *known->second;
    const bool are_overloads = earlier.is_overloadable || found.is_overloadable;
    // In C, `f()` leaves the parameters open.
    const bool was_open = !are_overloads && !earlier.body_tokens && earlier.parameters().empty();
    if (was_open) earlier.type = declared.type;
    // A driver's compiler tells apart some types that are one here, such as two of its own.
    if (reading_ == Reading::declarations && are_overloads && earlier.body_tokens) continue;
    if (same_parameters(earlier.type, declared.type)) {
      function = &earlier;
    } else if (!are_overloads) {
      fail(fmt::format("{} is declared again with other parameters", name.text));
    }
  }
  if (function == nullptr) {
    function = &unit_.functions.emplace_back(
        Function{name.text, unit_.functions.size(), declared.type, name.where});
    functions_.emplace(name.text, function);
  }
  if (!same_type(*function->type.target, *declared.type.target))
    fail(fmt::format("{} is declared again with another result", name.text));
  if (specified.is_kernel && !declared.type.target->is_void())
    fail(fmt::format("the kernel {} must return void", name.text));
  function->is_kernel |= specified.is_kernel;
  function->is_overloadable |= found.is_overloadable;
  function->is_never_inlined |= found.is_never_inlined;
  if (found.required_group[0] != 0) function->required_group = found.required_group;
  if (found.unavailable) function->unavailable = found.unavailable;
  return *function;
}

void Parser::define_function(Function& function, const Type& type) {
  if (function.body_tokens) fail(fmt::format("{} is defined twice", function.name));
  function.type = type;
  function.body_tokens = unit_.syntax.inside(cursor_.position());
  if (reading_ == Reading::declarations) return cursor_.skip();

  const Scoped current(function_, &function);
  const InnerScope scope(*this);
  labels_.clear();
  try {
    for (const auto& [variable, tokens] : function.parameters()) {
      require_version_1_2(variable->type, unit_.syntax[tokens.first].where);
      if (!is_complete(variable->type) && !variable->type.is_handle())
        fail(fmt::format("the size of the parameter {} is not known", variable->name));
      if (!variable->name.empty()) scopes_.back().names.emplace(variable->name, variable);
    }
    if (!type.target->is_void() && !is_complete(*type.target))
      fail(fmt::format("{} cannot return {}", function.name, describe(*type.target)));
    function.body = block();
  } catch (const Unsupported& reason) {
    function.refusal = reason.what();
    cursor_.move_to(function.body_tokens->last + 1);
  }
}

}  // namespace stoker::language::c
