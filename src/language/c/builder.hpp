#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "language/c/cursor.hpp"
#include "language/c/tree.hpp"

namespace stoker::language::c {

/// Makes expressions by OpenCL C's rules of types, and folds those that are constant. Operands may
/// be places: a method reads those that it needs the value of. Each throws BuildError, with the
/// cursor's line, for what those rules forbid.
class Builder {
 public:
  Builder(Unit& unit, const Cursor& cursor) : unit_(unit), cursor_(cursor) {}

  [[noreturn]] void fail(const std::string& message) const;
  [[noreturn]] void unsupported(const std::string& what) const;

  // Values and conversions: values.cpp.
  Operand add(Expression expression);
  Operand constant(Type type, Constant value);
  Operand integer(Bits value, Scalar scalar = Scalar::i32);
  Operand zero(const Type& type);
  /// Reads a place. An array gives the address of its first element.
  Operand value(Operand operand);
  /// The conversion of an assignment, an argument or a returned value.
  Operand convert(Operand operand, const Type& to);
  Operand cast(Operand operand, const Type& to);
  /// A scalar or a pointer, for a test against zero.
  Operand condition(Operand operand);
  /// The parts are scalars and vectors, with as many lanes in all as the type has.
  Operand vector(const Type& type, std::span<const Operand> parts);
  /// Evaluates the steps in order, and has the value of the last.
  Operand sequence(std::vector<Operand> steps);
  /// Gives an operand that can be used again and again, and adds what computes it to `steps`.
  Operand saved(Operand operand, std::vector<Operand>& steps);
  SignedBits integer_constant(Operand operand);
  /// Without cl_khr_fp16, `half` is only for storage.
  void require_arithmetic(const Type& type) const;

  // Places and assignments: places.cpp.
  Variable& new_variable(std::string name, Type type, Variable::Storage storage);
  Operand variable(const Variable& variable);
  Operand dereference(Operand pointer);
  Operand address(Operand place);
  Operand index(Operand left, Operand right);
  /// A record's member or a vector's swizzle.
  Operand member(Operand whole, const std::string& name);
  /// A writable place of type `type`, at `offset` bytes into a variable.
  Operand part(const Variable& variable, const Type& type, std::size_t offset);
  Operand assign(Operand place, Operand source);
  /// `place operation= source`. With `gives_old_value`, it is a postfix increment or decrement.
  Operand update(std::string_view operation, Operand place, Operand source,
                 bool gives_old_value = false);
  Operand lane(Operand vector, Operand index);

  // Operators: operators.cpp.
  Operand unary(std::string_view operation, Operand operand);
  Operand binary(std::string_view operation, Operand left, Operand right);
  Operand conditional(Operand test, Operand yes, Operand no);

 private:
  Operand convert_number(Operand operand, Scalar to);
  Operand convert_pointer(Operand operand, const Type& to);
  Operand splat(Operand scalar, const Type& to);

  Operand address_as(Operand place, Type pointee);
  Operand swizzle(Operand vector, std::vector<std::size_t> picks);
  Operand stable(Operand place, std::vector<Operand>& steps);
  void require_writable(Operand place) const;

  Type common_type(const Type& left, const Type& right) const;
  Operand widened(Operand operand, const Type& to);
  Operand arithmetic(std::string_view operation, Operand left, Operand right);
  Operand logical(std::string_view operation, Operand left, Operand right);
  Operand pointer_operation(std::string_view operation, Operand left, Operand right);
  Operand choose_lanes(Operand test, Operand yes, Operand no);

  Unit& unit_;
  const Cursor& cursor_;
};

bool is_comparison(std::string_view operation);

}  // namespace stoker::language::c
