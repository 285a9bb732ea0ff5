#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "language/c/builder.hpp"
#include "language/c/parse.hpp"

namespace stoker::language::c {

/// What `__attribute__((...))` and `_Alignas` say of one declaration.
struct Attributes {
  std::uint32_t alignment = 0;
  bool is_packed = false;
  std::size_t vector_lanes = 0;
  bool is_overloadable = false;
  bool is_never_inlined = false;
  std::array<std::size_t, 3> required_group{};
  std::optional<std::size_t> unroll;
  std::optional<std::string> unavailable;
  const Token* unknown = nullptr;  ///< one whose meaning is not known
};

/// The words before the first declarator.
struct Specifiers {
  Type type;
  Attributes attributes;
  bool is_typedef = false;
  bool is_extern = false;
  bool is_static = false;
  bool is_kernel = false;
  bool is_inferred = false;  ///< `__auto_type`
};

struct Declarator {
  const Token* name = nullptr;
  Type type;
  Attributes attributes;  ///< with those of the specifiers
};

/// One store of an initialiser. Without a value, it sets the part to zero.
struct InitialPart {
  std::size_t offset;
  Type type;
  Operand value;
};

/// A recursive-descent parser that checks as it goes. Its recursion is bounded because Syntax and
/// `check_nesting` have limited the depth of the source.
class Parser {
 public:
  Parser(const Syntax& source, Reading reading);
  Unit parse() &&;

 private:
  /// The name of a function stands for all the functions that have it.
  struct Overloads {};
  /// A typedef, a variable, an enumerator or functions.
  using Symbol = std::variant<Type, Variable*, Operand, Overloads>;

  struct Tag {
    Type type;
    Record* record;  ///< null for an enum
  };

  struct Scope {
    std::unordered_map<std::string, Symbol> names;
    std::unordered_map<std::string, Tag> tags;
  };

  /// Opens a scope for as long as it lives.
  class InnerScope {
   public:
    explicit InnerScope(Parser& parser) : scopes_(parser.scopes_) { scopes_.emplace_back(); }
    InnerScope(const InnerScope&) = delete;
    InnerScope& operator=(const InnerScope&) = delete;
    ~InnerScope() { scopes_.pop_back(); }

   private:
    std::deque<Scope>& scopes_;
  };

  using Statements = std::vector<const Statement*>;

  // The file, declarations and functions: parser.cpp.
  [[noreturn]] void fail(const std::string& message) const { builder_.fail(message); }
  [[nodiscard]] const Symbol* find(const std::string& name) const;
  void declare(const Token& name, Symbol symbol);
  void guess_callees();
  void file_declaration();
  void declaration(Statements& into);
  void static_assertion();
  void declare_typedef(const Declarator& declared);
  void declare_program_variable(const Specifiers& specified, const Declarator& declared);
  Operand sampler_value(Variable& sampler);
  void declare_sampler(const Declarator& declared, Statements& into);
  void declare_function_variable(const Specifiers& specified, Declarator declared,
                                 Statements& into);
  Function& declare_function(const Specifiers& specified, const Declarator& declared);
  void define_function(Function& function, const Type& type);

  // Types: parse_types.cpp.
  [[nodiscard]] std::optional<Type> named_type(const Token& token) const;
  [[nodiscard]] bool starts_type(std::size_t ahead) const;
  Specifiers specifiers();
  std::optional<Type> type_specifier();
  Declarator declarator(const Specifiers& specified);
  void derive(Declarator& declared);
  Type suffixes(Type type);
  std::optional<std::size_t> array_length();
  std::vector<FunctionParameter> parameter_list();
  std::vector<FunctionParameter> old_parameter_list();
  FunctionParameter parameter(const Declarator& declared, std::size_t first);
  Type type_name();
  [[nodiscard]] Type within_limits(Type type) const;

  // Structs, unions and enums: parse_tags.cpp.
  [[nodiscard]] const Tag* find_tag(const std::string& name, bool only_innermost) const;
  Type record_specifier();
  void member_declaration(std::vector<Declarator>& members);
  Type enum_specifier();

  // Attributes and pragmas: parse_attributes.cpp.
  [[nodiscard]] bool at_attribute() const;
  void attributes(Attributes& into);
  void attribute(Attributes& into);
  std::uint32_t alignment_from(SignedBits value) const;
  void require_known(const Attributes& found) const;
  /// Applies the pragmas up to the cursor. Gives the unrolling that one just before it asks for.
  std::optional<std::size_t> pragmas();
  std::optional<std::size_t> pragma(const Token& token);
  void pack_pragma();

  // Initialisers: parse_initialisers.cpp.
  class Initialiser;
  /// It gives an array of unknown length its length.
  std::vector<InitialPart> initialiser(Type& type);
  /// The assignments that give a variable of a function its first value.
  std::vector<Operand> initial_stores(Variable& variable, const std::vector<InitialPart>& parts);
  void define_program_variable(Variable& variable, const std::vector<InitialPart>& parts);
  void spend_program_bytes(std::size_t bytes);
  Operand compound_literal(Type type);
  Operand string_constant(const std::string& bytes);

  // Expressions: parse_expressions.cpp.
  Operand expression();
  Operand assignment();
  Operand conditional();
  Operand binary(int lowest_precedence);
  Operand unary();
  Operand cast_or_literal();
  Operand measure(const std::string& keyword);
  Operand postfix(Operand operand);
  Operand primary();
  Operand named_value(const Token& name);
  std::string strings();
  std::vector<Operand> arguments();
  SignedBits integer_constant();

  // Calls: parse_calls.cpp.
  Operand call(const Token& name);
  Operand call_overload(const Token& name, std::vector<Operand> values);
  Operand reinterpret(Operand value, const Type& to);
  /// `_Generic` and the compiler's own `__builtin_` words. Null for any other name.
  Operand special_form(const std::string& name);
  Operand generic_selection();
  Operand offset_of();

  // Statements: parse_statements.cpp.
  const Statement* add(Statement made);
  const Statement* evaluation(Operand value);
  const Statement* block();
  const Statement* substatement();
  void statement(Statements& into);
  bool label(Statements& into);
  void case_labels(Statements& into);
  const Statement* branch();
  const Statement* selection();
  const Statement* loop(std::optional<std::size_t> unroll);
  const Statement* jump();
  [[nodiscard]] bool at_assembly() const;
  const Statement* assembly();
  Operand bracketed_condition();
  Operand statement_expression();

  const Reading reading_;
  Unit unit_;
  std::multimap<std::size_t, Token> pragmas_;  ///< not yet applied, by the token that follows each
  Cursor cursor_;
  Builder builder_{unit_, cursor_};

  std::deque<Scope> scopes_{1};
  std::multimap<std::string, Function*> functions_;
  std::map<std::string, Variable*> file_variables_;
  std::vector<Variable*> tentative_;  ///< zero, unless an initialiser follows
  std::size_t definitions_ = 0;       ///< of records and program variables so far
  std::size_t program_bytes_ = 0;
  std::size_t pack_ = 0;  ///< the limit that `#pragma pack` puts on alignments, or 0
  std::vector<std::size_t> pushed_packs_;
  bool in_parameters_ = false;

  // The function whose body is being read.
  Function* function_ = nullptr;
  std::map<std::string, std::size_t> labels_;
  std::optional<Type> switch_type_;
  bool in_statement_expression_ = false;
};

/// Gives a variable a new value, and gives the old one back at the end of the C++ scope.
template <class T>
class Scoped {
 public:
  Scoped(T& variable, std::type_identity_t<T> value)
      : variable_(variable), old_(std::exchange(variable, std::move(value))) {}
  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;
  ~Scoped() { variable_ = std::move(old_); }

 private:
  T& variable_;
  T old_;
};

}  // namespace stoker::language::c
