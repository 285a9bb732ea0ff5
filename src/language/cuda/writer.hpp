#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "language/cuda/source.hpp"

namespace stoker::language::cuda {

/// Writes checked OpenCL C in a small part of C++ in which the two languages agree. Every name gets
/// a number, so that none is a keyword or hides another, and no typedef, enum or attribute is left.
/// Only what the kernels reach is written.
class Writer {
 public:
  explicit Writer(const c::Unit& unit);
  Source write(std::vector<Signature>& kernels) &&;

 private:
  using Texts = std::vector<std::string>;

  // Types and constants: write_data.cpp.
  std::string type(const c::Type& of);
  std::string declaration(const c::Variable& variable);
  std::string constant(const c::Type& of, const c::Constant& known);
  std::string use_program_variable(const c::Variable& variable);
  std::string record_definition(const c::Record& record);
  std::string program_variable_definition(const c::Variable& variable);
  /// The records and program variables that have been used, each after those that it needs.
  std::string data_definitions();

  // Expressions: write_expressions.cpp.
  /// A place is written as a C++ lvalue, which only `load` and `store` may read or write.
  std::string expression(c::Operand node);
  /// C++ gives a comparison the type bool. This has exactly the node's type.
  std::string exactly(c::Operand node);
  Texts each_exactly(const std::vector<c::Operand>& nodes);
  std::string variable(const c::Variable& named);
  std::string member(const c::Expression& node);
  std::string lane(const c::Expression& node);
  std::string load(c::Operand place);
  std::string store(c::Operand place, c::Operand source);
  std::string operation(const c::Expression& node);
  std::string call(const c::Expression& node);
  std::string built_in(const c::Expression& node);
  std::string statement_expression(const c::Expression& node);

  // Operations on vectors: write_vectors.cpp.
  /// Adds a helper with the node's operands and result, and gives its name. `each` writes a lane
  /// of the result from that lane of each operand.
  std::string lanewise(const c::Expression& node, const std::string& name,
                       const std::function<std::string(const Texts&)>& each);
  std::string helper(const c::Expression& node, const std::string& name, const Texts& lanes);
  std::string vector_operation(const c::Expression& node);
  std::string swizzle(const c::Expression& node);

  // Statements and functions: write_functions.cpp.
  void mark_line(const Location& where);
  void statement(const c::Statement& node);
  void loop(const c::Statement& node);
  void assembly(const c::Statement& node);
  std::string body(const c::Function& function);
  std::string local_variables(const c::Function& function, std::size_t* dynamic_bytes);
  std::string function_head(const c::Function& function);
  std::string kernel_definition(const c::Function& kernel, Signature& signature);

  const c::Unit& unit_;
  Source source_;
  /// The functions that take the launch's hidden argument.
  std::map<const c::Function*, const c::Function*> asking_position_;
  std::set<const c::Function*> called_;
  std::vector<const c::Function*> functions_to_write_;
  std::set<const c::Record*> records_;
  std::vector<const c::Record*> records_to_write_;
  std::set<const c::Variable*> program_variables_;
  std::vector<const c::Variable*> program_variables_to_write_;

  // The function that is being written.
  std::string body_;
  Location line_;
  std::map<std::size_t, const c::Variable*> temporaries_;
};

/// A name that is unique in the unit. `kind` is a letter that keeps the kinds of things apart.
std::string numbered(const std::string& name, char kind, std::size_t id);

/// Whether a plain C++ access would assume more alignment than an object of this type has.
inline bool is_misaligned(const c::Type& type) {
  return alignment_of(type) < natural_alignment(type);
}

/// Whether a member is one of the C++ struct too. Any other is reached by its offset.
bool is_plain_member(const c::Record& record, const c::Member& member);

}  // namespace stoker::language::cuda
