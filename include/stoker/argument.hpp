#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

#include "stoker/buffer.hpp"
#include "stoker/detail/access.hpp"
#include "stoker/image.hpp"
#include "stoker/variable.hpp"

namespace stoker {

/// Local memory for a `local T*` parameter, or CUDA C++'s dynamic shared memory.
struct Local {
  std::size_t bytes;
};

namespace detail {

struct ArgumentState {
  enum class Form { buffer, local, integer, floating, bytes, handle, image, sampler };

  Form form;
  Memory memory{};      ///< a buffer; for local memory, only its size
  std::string value{};  ///< the bytes of a value, a native handle or a Sampler
  std::shared_ptr<const ImageState> image{};
  std::shared_ptr<const VariableState> variable{};  ///< from which a graph renews the value
};

STOKER_API ArgumentState argument_from(const Variable& variable);

}  // namespace detail

/// One argument of a launch. Values are copied; a buffer must live until the launch call returns.
class Argument {
 public:
  // NOLINTBEGIN(google-explicit-constructor): a launch takes plain values
  template <class T>
  Argument(const View<T>& view) : state_{Form::buffer, detail::Access::memory(view)} {}
  template <class T>
  Argument(const Buffer<T>& buffer) : Argument(buffer.view()) {}
  Argument(Local local) : state_{Form::local} { state_.memory.bytes = local.bytes; }
  Argument(const Image& image) : state_{Form::image} {
    state_.image = detail::Access::state(image);
  }
  Argument(const Sampler& sampler) : Argument(Form::sampler, &sampler, sizeof sampler) {}
  Argument(const Variable& variable) : state_(detail::argument_from(variable)) {}

  /// A number, a vector such as std::array<float, 4>, or a struct with the kernel's layout.
  template <class T>
  Argument(const T& value) : Argument(form_of<T>(), &value, sizeof(T)) {
    static_assert(
        std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> &&
            !requires { value.size_bytes(); },
        "pass a device Buffer or View, Local, or a trivially copyable value");
  }
  // NOLINTEND(google-explicit-constructor)

  /// A value of any type, given as its bytes.
  static Argument from_bytes(const void* value, std::size_t bytes) {
    return {Form::bytes, value, bytes};
  }

 private:
  friend detail::Access;
  using Form = detail::ArgumentState::Form;

  Argument(Form form, const void* value, std::size_t bytes)
      : state_{form, {}, {static_cast<const char*>(value), bytes}} {}
  explicit Argument(void* handle) : Argument(Form::handle, &handle, sizeof handle) {}

  template <class T>
  static constexpr Form form_of() {
    if (std::is_integral_v<T> || std::is_enum_v<T>) return Form::integer;
    return std::is_floating_point_v<T> ? Form::floating : Form::bytes;
  }

  detail::ArgumentState state_;
};

}  // namespace stoker
