#include <string>

#include "numbers.hpp"

namespace stoker::python {
namespace {

inline constexpr auto kWhole = nb::detail::const_name("typing.SupportsIndex");
using Whole = AnnotatedObject<kWhole>;

/// The arguments that every distribution takes.
struct Drawing {
  [[noreturn]] void refuse(const std::string& why) const {
    throw InvalidArgument(std::string(function) + ": " + why);
  }

  [[nodiscard]] nb::object whole_number(const std::string& name, nb::handle value) const {
    if (PyIndex_Check(value.ptr()) == 0)
      refuse("`" + name + "` must be an integer, and is " + nb::repr(value).c_str());
    return nb::module_::import_("operator").attr("index")(value);
  }

  [[nodiscard]] std::uint64_t word(const std::string& name, nb::handle value) const {
    std::uint64_t result = 0;
    if (!nb::try_cast(whole_number(name, value), result))
      refuse("`" + name + "` must be from 0 to 2^64 - 1, and is " + nb::str(value).c_str());
    return result;
  }

  [[nodiscard]] Number bound(const std::string& name, nb::handle value) const {
    const nb::object whole = whole_number(name, value);
    if (std::int64_t with_sign = 0; nb::try_cast(whole, with_sign)) return with_sign;
    if (std::uint64_t without_sign = 0; nb::try_cast(whole, without_sign)) return without_sign;
    refuse("`" + name + "` is " + nb::str(whole).c_str() + ", which no type can hold");
  }

  /// `out`, or else a new buffer.
  [[nodiscard]] Array result(NumberType usual_type) const {
    if (out == nullptr) {
      if (!shape) refuse("give a `shape` or `out`");
      return allocate(queue, false, dtype ? DType(*dtype) : numpy_type(usual_type),
                      sizes_from(*shape));
    }
    if (shape && sizes_from(*shape) != out->shape) {
      refuse(
          nb::str("`shape` is {}, but `out` has {}").format(*shape, as_tuple(out->shape)).c_str());
    }
    if (dtype && !DType(*dtype).object.equal(out->dtype.object)) {
      refuse(nb::str("`dtype` is {}, but `out` holds {}")
                 .format(DType(*dtype).object, out->dtype.object)
                 .c_str());
    }
    return *out;
  }

  /// Calls `draw` with the queue, the numbers of `array` and the position, without the GIL.
  template <class Draw>
  void fill(const Array& array, const Draw& draw) const {
    const random::Position start{word("seed", seed), word("offset", offset)};
    const Numbers numbers = numbers_of(array, queue, out == nullptr ? "dtype" : "out");
    without_gil([&] { draw(*queue.p, numbers, start); });
  }

  const char* function;
  const QueueRef& queue;
  const std::optional<Sizes>& shape;
  const std::optional<DTypeLike>& dtype;
  const Whole& seed;
  const Whole& offset;
  const Array* out;
};

/// A binding of `uniform` or `normal`, each of which has two real parameters.
auto drawing_floats(const char* function, decltype(random::uniform)* draw) {
  return [=](const QueueRef& queue, const std::optional<Sizes>& shape,
             const std::optional<DTypeLike>& dtype, const Whole& seed, const Whole& offset,
             double first, double second, const Array* out) {
    const Drawing drawing{function, queue, shape, dtype, seed, offset, out};
    Array result = drawing.result(NumberType::float32);
    drawing.fill(result, [&](const auto&... where) { draw(where..., first, second); });
    return result;
  };
}

Array draw_integers(const QueueRef& queue, const std::optional<Sizes>& shape,
                    const std::optional<DTypeLike>& dtype, const Whole& seed, const Whole& offset,
                    const Whole& low, const std::optional<Whole>& high, const Array* out) {
  const Drawing drawing{"random.integers", queue, shape, dtype, seed, offset, out};
  Array result = drawing.result(NumberType::int32);
  const Number from = drawing.bound("low", low);
  // The end of uint64's values is the one bound that no Number holds.
  const bool is_uint64 = result.dtype.kind == 'u' && result.dtype.bytes == 8;
  const bool is_open =
      !high ||
      (is_uint64 && drawing.whole_number("high", *high).equal(nb::int_(1) << nb::int_(64)));
  const auto to = is_open ? std::nullopt : std::optional(drawing.bound("high", *high));
  drawing.fill(result, [&](const auto&... where) { random::integers(where..., from, to); });
  return result;
}

}  // namespace

void bind_random(nb::module_& module) {
  const auto define = [&](const char* name, const auto& function, const auto& first,
                          const auto& second, const char* doc) {
    module.def(name, function, "queue"_a, "shape"_a = nb::none(), "dtype"_a = nb::none(),
               nb::kw_only(), "seed"_a, "offset"_a = 0, first, second, "out"_a = nb::none(), doc);
  };
  define("random_uniform", drawing_floats("random.uniform", random::uniform), "low"_a = 0.0,
         "high"_a = 1.0, "Floats in [low, high), by default float32.");
  define("random_normal", drawing_floats("random.normal", random::normal), "mean"_a = 0.0,
         "deviation"_a = 1.0, "Floats with that mean and standard deviation, by default float32.");
  define("random_integers", draw_integers, "low"_a = 0, "high"_a = nb::none(),
         "Integers in [low, high), by default int32. Without `high`, up to the type's largest.");
}

}  // namespace stoker::python
