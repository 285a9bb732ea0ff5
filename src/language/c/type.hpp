#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "language/syntax.hpp"

/// The typed front end of OpenCL C 1.2. Where the standard leaves a choice, it chooses as Clang
/// does, since the OpenCL drivers are built on Clang.
namespace stoker::language::c {

/// In this order, the common type of two numbers is the later one.
enum class Scalar : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  i128,
  u128,
  f16,
  f32,
  f64
};

std::size_t bytes_of(Scalar scalar);
/// As OpenCL C spells it.
std::string_view name_of(Scalar scalar);
inline bool is_real(Scalar scalar) { return scalar >= Scalar::f16; }
bool is_signed(Scalar scalar);
Scalar integer_of(std::size_t bytes, bool has_sign);
/// C computes in nothing narrower than an int.
inline Scalar promoted(Scalar scalar) { return scalar < Scalar::i32 ? Scalar::i32 : scalar; }

/// `none` is the private address space.
enum class Space : std::uint8_t { none, global, constant, local };

struct Qualifiers {
  bool is_const = false;
  bool is_volatile = false;
  bool is_restrict = false;
  Space space = Space::none;

  [[nodiscard]] bool is_read_only() const { return is_const || space == Space::constant; }
};

enum class Handle : std::uint8_t {
  sampler,
  image1d,
  image1d_array,
  image1d_buffer,
  image2d,
  image2d_array,
  image3d,
  image2d_depth,  ///< not in OpenCL C 1.2
};

/// It is part of an image's type. OpenCL C 1.2 has no `read_write` images.
enum class ImageAccess : std::uint8_t { read_only, write_only, read_write };

/// As OpenCL C spells it.
std::string_view name_of(Handle handle);
/// The dimensions of an image, or of one layer of an array.
std::size_t axes_of(Handle image);
inline bool has_layers(Handle image) {
  return image == Handle::image1d_array || image == Handle::image2d_array;
}

struct Record;
struct Variable;

struct FunctionParameter {
  Variable* variable;
  Extent tokens;
};

struct Type {
  enum class Kind : std::uint8_t {
    void_type,
    number,  ///< a scalar or a vector; an enum is the integer that holds it
    pointer,
    array,
    record,
    function,
    handle,   ///< an image or a sampler; it has no size, so no other type can hold one
    unknown,  ///< a name that only a driver's compiler knows
  };

  Kind kind = Kind::void_type;
  Scalar scalar = Scalar::i32;
  std::uint8_t lanes = 1;
  bool is_enum = false;
  Handle handle = Handle::sampler;
  ImageAccess access = ImageAccess::read_only;
  Qualifiers qualifiers{};
  /// Set by an attribute or by packing. It may be less than the type's own; 0 leaves that.
  std::uint32_t alignment = 0;
  std::uint32_t depth = 0;  ///< of the types inside it, which bounds every recursion over them
  std::optional<std::size_t> count{};    ///< an array's length, once it is known
  std::shared_ptr<const Type> target{};  ///< what it points to, holds or returns
  std::shared_ptr<const std::vector<FunctionParameter>> parameters{};
  const Record* record = nullptr;

  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  [[nodiscard]] bool is_void() const { return is(Kind::void_type); }
  [[nodiscard]] bool is_number() const { return is(Kind::number); }
  [[nodiscard]] bool is_vector() const { return is_number() && lanes > 1; }
  [[nodiscard]] bool is_scalar() const { return is_number() && lanes == 1; }
  [[nodiscard]] bool is_integer() const { return is_scalar() && !is_real(scalar); }
  [[nodiscard]] bool is_pointer() const { return is(Kind::pointer); }
  [[nodiscard]] bool is_array() const { return is(Kind::array); }
  [[nodiscard]] bool is_record() const { return is(Kind::record); }
  [[nodiscard]] bool is_handle() const { return is(Kind::handle); }
  [[nodiscard]] bool is_sampler() const { return is_handle() && handle == Handle::sampler; }
  [[nodiscard]] bool is_image() const { return is_handle() && handle != Handle::sampler; }
  [[nodiscard]] bool is_aggregate() const { return is_array() || is_record(); }
};

struct Member {
  std::string name;  ///< empty for an anonymous struct or union
  Type type;
  std::size_t offset = 0;
};

/// A struct or a union.
struct Record {
  std::string tag;
  std::size_t id = 0;
  bool is_union = false;
  /// Counts the definitions that ended before this one did. Empty until it is defined.
  std::optional<std::size_t> order{};
  std::vector<Member> members{};
  std::size_t bytes = 0;
  std::size_t alignment = 1;
  std::uint32_t depth = 0;
};

Type number(Scalar scalar, std::size_t lanes = 1);
Type handle_type(Handle handle, ImageAccess access = ImageAccess::read_only);
Type pointer_to(Type target);
Type array_of(Type element, std::optional<std::size_t> count);
/// `uint`, `float4`, `size_t` and their kind.
std::optional<Type> predefined_type(std::string_view name);

Type qualified(Type type, const Qualifiers& added);
/// The type of a value that is read from an object of this type.
Type unqualified(Type type);
/// The type of the part of an object that starts at `offset`. It has the object's qualifiers, and
/// no more alignment than its place gives it.
Type part_of(const Type& whole, Type part, std::size_t offset);

bool is_complete(const Type& type);
/// 0 for a type that is not complete.
std::size_t bytes_of(const Type& type);
std::size_t alignment_of(const Type& type);
/// The alignment that a plain load of the type assumes, whatever its attributes say.
std::size_t natural_alignment(const Type& type);
std::uint32_t depth_of(const Type& type);

/// Whether two types are one but for their own qualifiers and alignment.
bool same_type(const Type& left, const Type& right);

/// The indices that lead to a member, through any anonymous members. Empty if there is none.
std::vector<std::size_t> path_to_member(const Record& record, std::string_view name);

/// For messages.
std::string describe(const Type& type);

}  // namespace stoker::language::c
