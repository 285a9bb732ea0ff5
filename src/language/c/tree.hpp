#pragma once

#include <array>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "language/c/constant.hpp"
#include "language/c/type.hpp"

/// A checked source. Its expressions are in a small core form that leaves nothing to a later
/// compiler's rules: every conversion and load is a node, every overload is resolved, and compound
/// assignments, increments and initialisers are spelled out as plain assignments.
namespace stoker::language::c {

/// Valid OpenCL C that needs more than version 1.2. It rules out the function that
/// it stands in, and that function's callers, but not the rest of the source.
class Unsupported : public BuildError {
 public:
  Unsupported(const Location& where, const std::string& what)
      : BuildError(where.text() + ": " + what) {}
  explicit Unsupported(const std::string& refusal) : BuildError(refusal) {}
};

struct Variable {
  enum class Storage {
    automatic,
    temporary,  ///< made by the front end; no statement declares it
    local,      ///< one for each group
    program,    ///< one for the whole program, with its first value in `bytes`
  };

  std::string name;
  std::size_t id = 0;
  Type type;
  Storage storage = Storage::automatic;
  std::optional<Constant> constant{};  ///< its value, if that is a number that never changes
  std::string refusal{};               ///< why a function that uses it is Unsupported

  /// Counts the program variables that were defined before this one. Empty until it is defined.
  std::optional<std::size_t> order{};
  std::string bytes{};
  std::map<std::size_t, Constant> addresses{};  ///< those that it holds, by their offset in `bytes`
};

struct Function;
struct Statement;

struct Expression {
  enum class Kind {
    constant,
    variable,
    dereference,
    member,   ///< of a record that is a place
    lane,     ///< a vector, then an index
    swizzle,  ///< two or more lanes of a vector
    load,     ///< the value in a place
    address,  ///< of a place; for an array, its type may be a pointer to the first element
    convert,  ///< between scalars and pointers, from a scalar to every lane, or to void
    unary,
    binary,  ///< operands of one type, but for `&&` and `||` of scalars and a pointer's offset
    conditional,
    assign,
    clear,  ///< sets every byte of a place to zero
    sequence,
    vector,  ///< one operand for each lane
    call,
    built_in,
    block,  ///< GNU's statement expression: `block` runs, and then the operand gives the value
  };

  Kind kind = Kind::constant;
  Type type;
  std::vector<const Expression*> operands{};
  std::string operation{};  ///< an operator, or a built-in function's name
  /// For a built-in whose OpenCL name holds its type: the rounding, such as `rte` or `usual`.
  /// For printf: its format.
  std::string variant{};
  bool is_lanewise = false;  ///< a built-in that treats each lane of a vector by itself
  const Variable* variable = nullptr;
  const Function* function = nullptr;
  const Statement* block = nullptr;
  std::vector<std::size_t> picks{};  ///< a swizzle's lanes, or a member's index

  bool is_place = false;  ///< C's lvalue
  bool has_effects = false;
  std::optional<Constant> constant{};  ///< its value; for a place, the value that it holds
  std::optional<Constant> address{};   ///< of a place, if that is a constant
  /// Bounds every recursion over the tree. A binary operation's left operand does not count if it
  /// is binary too, so that a long sum is shallow: walk such a chain with a loop.
  std::size_t depth = 0;
  Location where{};
};

using Operand = const Expression*;

struct AssemblyOperand {
  std::string constraint;  ///< with its quotes
  Operand value;
};

struct Statement {
  enum class Kind {
    block,
    declaration,  ///< it has no initialiser: assignments follow it
    expression,
    branch,  ///< `if`, with one child or two
    loop,    ///< `while`, or `for` without its first clause
    do_loop,
    selection,   ///< `switch`
    case_label,  ///< without a value, `default`
    label,
    jump,
    break_out,
    next_round,
    exit,  ///< `return`
    assembly,
  };

  Kind kind = Kind::block;
  Location where;
  Operand value = nullptr;  ///< also a condition
  Operand step = nullptr;
  std::vector<const Statement*> children{};
  const Variable* variable = nullptr;
  std::size_t label = 0;
  std::optional<std::size_t> unroll{};  ///< a loop's hint; 0 asks for all of it

  /// Inline assembly. The template and the clobbers are string literals.
  std::string text{};
  bool is_volatile = false;
  std::vector<AssemblyOperand> outputs{};
  std::vector<AssemblyOperand> inputs{};
  std::vector<std::string> clobbers{};
};

struct Function {
  std::string name;
  std::size_t id = 0;
  Type type;
  Location where;
  bool is_kernel = false;
  bool is_overloadable = false;
  bool is_never_inlined = false;
  std::array<std::size_t, 3> required_group{};
  std::optional<std::string> unavailable{};  ///< the message of that attribute

  std::optional<Extent> body_tokens{};  ///< empty until it is defined
  const Statement* body = nullptr;      ///< null if only declarations were read, or it is refused
  std::set<const Function*> callees{};
  std::vector<const Variable*> local_variables{};
  bool asks_position = false;  ///< it calls a work-item function that needs the hidden argument
  std::string refusal{};       ///< why it is Unsupported, from FILE:LINE on

  [[nodiscard]] const std::vector<FunctionParameter>& parameters() const {
    return *type.parameters;
  }
};

/// Owns every node. Nodes point at each other, so a unit can be moved but not copied.
struct Unit {
  Unit() = default;
  // NOLINTNEXTLINE(performance-noexcept-move-constructor): moving a deque allocates
  Unit(Unit&&) = default;

  /// The kernels that have a body, in the order of their bodies.
  [[nodiscard]] std::vector<const Function*> kernels() const;
  /// The functions that pass `test`, and all that call one of those, however indirectly. Each maps
  /// to a function that passes and that it reaches.
  [[nodiscard]] std::map<const Function*, const Function*> callers_where(
      const std::function<bool(const Function&)>& test) const;

  Syntax syntax{{}};  ///< the source without its pragmas, which every Extent here refers to
  std::deque<Record> records;
  std::deque<Variable> variables;
  std::deque<Function> functions;
  std::deque<Expression> expressions;
  std::deque<Statement> statements;
  std::set<std::string> local_typedefs;  ///< of local memory, or of pointers to it
  bool turns_contraction_off = false;
};

}  // namespace stoker::language::c
