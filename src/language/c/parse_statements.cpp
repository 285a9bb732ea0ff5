// The Parser's statements.

#include <fmt/format.h>

#include "language/c/literal.hpp"
#include "language/c/parser.hpp"

namespace stoker::language::c {

const Statement* Parser::add(Statement made) {
  return &unit_.statements.emplace_back(std::move(made));
}

const Statement* Parser::evaluation(Operand value) {
  return add(
      {.kind = Statement::Kind::expression, .where = value->where, .value = builder_.value(value)});
}

const Statement* Parser::block() {
  cursor_.expect("{");
  const InnerScope scope(*this);
  Statement made{.where = cursor_.where()};
  while (!cursor_.accept("}")) statement(made.children);
  return add(std::move(made));
}

/// The body of an `if` or a loop, always as a block.
const Statement* Parser::substatement() {
  if (cursor_.at({"{"})) return block();
  const InnerScope scope(*this);
  Statement made{.where = cursor_.where()};
  statement(made.children);
  return add(std::move(made));
}

void Parser::statement(Statements& into) {
  while (label(into)) {
  }
  std::optional<std::size_t> unroll = pragmas();
  // Attributes before a declaration are that declaration's.
  const Syntax& syntax = cursor_.syntax();
  std::size_t after = cursor_.position();
  while (syntax.is(after, {"__attribute__", "__attribute"})) after = syntax.next(after + 1);
  if (!starts_type(after - cursor_.position())) {
    Attributes found;
    attributes(found);
    require_known(found);
    if (found.unroll) unroll = found.unroll;
  }
  while (cursor_.accept("__extension__")) {
  }
  if (cursor_.at({"}"}) || cursor_.accept(";")) return;
  if (starts_type(0) || cursor_.at({"_Static_assert"})) return declaration(into);
  if (cursor_.at({"{"})) return into.push_back(block());
  // A statement expression whose value is dropped is a plain block, which a jump may leave.
  if (cursor_.at({"("}) && cursor_.peek(1) == "{" &&
      syntax[syntax.next(cursor_.position())] == ";") {
    cursor_.take();
    into.push_back(block());
    cursor_.expect(")");
    return cursor_.expect(";");
  }
  if (cursor_.at({"if"})) return into.push_back(branch());
  if (cursor_.at({"switch"})) return into.push_back(selection());
  if (cursor_.at({"for", "while", "do"})) return into.push_back(loop(unroll));
  if (cursor_.at({"goto", "break", "continue", "return"})) {
    into.push_back(jump());
  } else {
    into.push_back(at_assembly() ? assembly() : evaluation(expression()));
  }
  cursor_.expect(";");
}

bool Parser::label(Statements& into) {
  if (cursor_.at({"case", "default"})) {
    case_labels(into);
    return true;
  }
  if (!cursor_.peek().is_identifier() || cursor_.peek(1) != ":") return false;
  const Token& name = cursor_.take();
  cursor_.take();
  into.push_back(add({.kind = Statement::Kind::label,
                      .where = name.where,
                      .label = labels_.try_emplace(name.text, labels_.size()).first->second}));
  return true;
}

/// One label, or one for each value of a GNU range.
void Parser::case_labels(Statements& into) {
  constexpr Bits kMaxRange = 4096;
  const Token& keyword = cursor_.take();
  if (!switch_type_) fail(fmt::format("{} is not inside a switch", keyword.text));
  Statement made{.kind = Statement::Kind::case_label, .where = keyword.where};
  if (keyword == "default") {
    into.push_back(add(made));
  } else {
    const Scalar scalar = switch_type_->scalar;
    const Bits first = wrapped(integer_constant(), scalar);
    const Bits last = cursor_.accept("...") ? wrapped(integer_constant(), scalar) : first;
    if (last - first >= kMaxRange) fail("a range of cases must hold 1 to 4,096 values");
    for (Bits step = 0; step <= last - first; ++step) {
      made.value = builder_.integer(first + step, scalar);
      into.push_back(add(made));
    }
  }
  cursor_.expect(":");
}

Operand Parser::bracketed_condition() {
  cursor_.expect("(");
  const Operand test = builder_.condition(expression());
  cursor_.expect(")");
  return test;
}

const Statement* Parser::branch() {
  const InnerScope scope(*this);
  Statement made{.kind = Statement::Kind::branch, .where = cursor_.take().where};
  made.value = bracketed_condition();
  made.children.push_back(substatement());
  if (cursor_.accept("else")) made.children.push_back(substatement());
  return add(std::move(made));
}

const Statement* Parser::selection() {
  const InnerScope scope(*this);
  Statement made{.kind = Statement::Kind::selection, .where = cursor_.take().where};
  cursor_.expect("(");
  made.value = builder_.unary("+", expression());
  if (!made.value->type.is_integer()) fail("a switch needs an integer");
  cursor_.expect(")");
  const Scoped inside(switch_type_, made.value->type);
  made.children.push_back(substatement());
  return add(std::move(made));
}

const Statement* Parser::loop(std::optional<std::size_t> unroll) {
  const InnerScope scope(*this);
  const Token& keyword = cursor_.take();
  Statement made{.kind = Statement::Kind::loop, .where = keyword.where, .unroll = unroll};
  if (keyword == "do") {
    made.kind = Statement::Kind::do_loop;
    made.children.push_back(substatement());
    cursor_.expect("while");
    made.value = bracketed_condition();
    cursor_.expect(";");
    return add(std::move(made));
  }
  Statement outer{.where = keyword.where};
  if (keyword == "while") {
    made.value = bracketed_condition();
  } else {
    cursor_.expect("(");
    if (starts_type(0)) {
      declaration(outer.children);
    } else if (!cursor_.accept(";")) {
      outer.children.push_back(evaluation(expression()));
      cursor_.expect(";");
    }
    if (!cursor_.at({";"})) made.value = builder_.condition(expression());
    cursor_.expect(";");
    if (!cursor_.at({")"})) made.step = builder_.value(expression());
    cursor_.expect(")");
  }
  made.children.push_back(substatement());
  outer.children.push_back(add(std::move(made)));
  return add(std::move(outer));
}

const Statement* Parser::jump() {
  const Token& keyword = cursor_.take();
  Statement made{.kind = Statement::Kind::exit, .where = keyword.where};
  if (keyword == "break") made.kind = Statement::Kind::break_out;
  if (keyword == "continue") made.kind = Statement::Kind::next_round;
  if (keyword == "goto") {
    made.kind = Statement::Kind::jump;
    made.label = labels_.try_emplace(cursor_.take_identifier().text, labels_.size()).first->second;
  }
  if (keyword != "return") return add(std::move(made));
  if (in_statement_expression_) fail("a return cannot leave a statement expression");
  const Type& result = *function_->type.target;
  if (!cursor_.at({";"})) made.value = builder_.value(expression());
  if (result.is_void() != (made.value == nullptr || made.value->type.is_void()))
    fail(fmt::format("{} must return {}", function_->name, describe(result)));
  if (!result.is_void()) made.value = builder_.convert(made.value, result);
  return add(std::move(made));
}

/// C99 leaves `asm` free for the program's own use.
bool Parser::at_assembly() const {
  return cursor_.at({"__asm", "__asm__"}) || (cursor_.at({"asm"}) && find("asm") == nullptr);
}

const Statement* Parser::assembly() {
  Statement made{.kind = Statement::Kind::assembly, .where = cursor_.take().where};
  made.is_volatile = cursor_.accept("volatile") || cursor_.accept("__volatile__");
  cursor_.expect("(");
  made.text = quote(strings());
  for (auto* operands : {&made.outputs, &made.inputs}) {
    if (!cursor_.accept(":") || !is_string(cursor_.peek())) continue;
    do {
      std::string constraint = quote(strings());
      cursor_.expect("(");
      const Operand value = expression();
      if (operands == &made.outputs &&
          (!value->is_place || value->kind == Expression::Kind::swizzle)) {
        fail("an output of inline assembly must be a variable, a member or an element");
      }
      operands->push_back(
          {std::move(constraint), operands == &made.outputs ? value : builder_.value(value)});
      cursor_.expect(")");
    } while (cursor_.accept(","));
  }
  if (cursor_.accept(":") && !cursor_.at({")"})) {
    do {
      made.clobbers.push_back(quote(strings()));
    } while (cursor_.accept(","));
  }
  cursor_.expect(")");
  return add(std::move(made));
}

/// GNU's `({ ...; value; })`, from its brace on.
Operand Parser::statement_expression() {
  if (function_ == nullptr) fail("a statement expression must be inside a function");
  const Scoped inside(in_statement_expression_, true);
  cursor_.expect("{");
  const InnerScope scope(*this);
  Statement body{.where = cursor_.where()};
  Operand value = nullptr;
  while (!cursor_.accept("}")) {
    // A declaration ends in its initialiser's assignment, which is not the block's value.
    const bool may_give_value = !starts_type(0) && !cursor_.at({";"});
    if (cursor_.at({"("}) && cursor_.peek(1) == "{") {
      // Its value is wanted if it is the last.
      body.children.push_back(evaluation(expression()));
      cursor_.expect(";");
    } else {
      statement(body.children);
    }
    const bool gives_value = may_give_value && cursor_.at({"}"}) && !body.children.empty() &&
                             body.children.back()->kind == Statement::Kind::expression;
    if (!gives_value) continue;
    value = body.children.back()->value;
    body.children.pop_back();
  }
  if (value == nullptr) value = builder_.cast(builder_.integer(0), {});
  return builder_.add({.kind = Expression::Kind::block,
                       .type = value->type,
                       .operands = {value},
                       .block = add(std::move(body)),
                       .has_effects = true});
}

}  // namespace stoker::language::c
