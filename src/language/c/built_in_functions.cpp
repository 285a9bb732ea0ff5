#include "language/c/built_in_functions.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "language/c/images.hpp"

namespace stoker::language::c {
namespace {

using enum Scalar;

constexpr unsigned bit(Scalar scalar) { return 1U << static_cast<unsigned>(scalar); }

constexpr unsigned kFloat = bit(f32);
constexpr unsigned kReals = kFloat | bit(f64);
constexpr unsigned kInts = bit(i32) | bit(u32);
constexpr unsigned kWords = kInts | bit(i64) | bit(u64);
constexpr unsigned kNarrow = bit(i8) | bit(u8) | bit(i16) | bit(u16) | kInts;
constexpr unsigned kIntegers = kNarrow | kWords;
constexpr unsigned kSigned = bit(i8) | bit(i16) | bit(i32) | bit(i64);
constexpr unsigned kNumbers = kIntegers | kReals;

enum class Shape {
  lanewise,  ///< scalars, or vectors lane by lane
  whole,     ///< scalars, or vectors as a whole
  vectors,   ///< vectors as a whole, and no scalars
  scalars,
};

/// Functions with the same signatures. A signature is its result and then its parameters, a letter
/// each, and stands for one overload for each type T: every element type at every width.
///
///   T  that type               S  its element               R  the result of comparing two Ts
///   G  T with signed lanes     U  T with unsigned lanes     W  T with lanes of twice the size
///   I  T with int lanes        M  a shuffle's mask          N  a shuffle's result
///   i  int    u  uint    z  size_t    h  half    v  void    *  a pointer to the next letter
struct Family {
  std::string_view names;
  unsigned elements;
  std::string_view signatures;
  Shape shape = Shape::lanewise;
};

constexpr auto kFamilies = std::to_array<Family>({
    {"acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp "
     "exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi "
     "sqrt tan tanh tanpi tgamma trunc degrees radians sign",
     kReals, "TT"},
    {"atan2 atan2pi copysign fdim fmod hypot maxmag minmag nextafter pow powr remainder", kReals,
     "TTT"},
    {"fmax fmin", kReals, "TTT TTS"},
    {"fma mad", kReals, "TTTT"},
    {"fract modf sincos", kReals, "TT*T"},
    {"frexp lgamma_r", kReals, "TT*I"},
    {"remquo", kReals, "TTT*I"},
    {"ilogb", kReals, "IT"},
    {"ldexp", kReals, "TTI TTi"},
    {"pown rootn", kReals, "TTI"},
    {"nan", kReals, "TU"},
    {"half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt "
     "half_sin half_sqrt half_tan native_cos native_exp native_exp2 native_exp10 native_log "
     "native_log2 native_log10 native_recip native_rsqrt native_sin native_sqrt native_tan",
     kFloat, "TT"},
    {"half_divide half_powr native_divide native_powr", kFloat, "TTT"},

    {"abs", kIntegers, "UT"},
    {"abs_diff", kIntegers, "UTT"},
    {"clz popcount", kIntegers, "TT"},
    {"add_sat hadd mul_hi rhadd rotate sub_sat", kIntegers, "TTT"},
    {"mad_hi mad_sat", kIntegers, "TTTT"},
    {"upsample", kNarrow, "WTU"},
    {"mul24", kInts, "TTT"},
    {"mad24", kInts, "TTTT"},

    {"max min", kNumbers, "TTT TTS"},
    {"clamp", kNumbers, "TTTT TTSS"},
    {"mix", kReals, "TTTT TTTS"},
    {"step", kReals, "TTT TST"},
    {"smoothstep", kReals, "TTTT TSST"},
    {"cross", kReals, "TTT", Shape::vectors},
    {"dot distance fast_distance", kReals, "STT", Shape::whole},
    {"length fast_length", kReals, "ST", Shape::whole},
    {"normalize fast_normalize", kReals, "TT", Shape::whole},

    {"isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered "
     "isunordered",
     kReals, "RTT"},
    {"isfinite isinf isnan isnormal signbit", kReals, "RT"},
    {"any all", kSigned, "iT", Shape::whole},
    {"bitselect", kNumbers, "TTTT"},
    {"select", kNumbers, "TTTG TTTU"},
    {"shuffle", kNumbers, "NTM", Shape::vectors},
    {"shuffle2", kNumbers, "NTTM", Shape::vectors},

    {"atomic_add atomic_sub atomic_min atomic_max atomic_and atomic_or atomic_xor", kWords, "T*TT",
     Shape::scalars},
    {"atomic_xchg", kWords | kFloat, "T*TT", Shape::scalars},
    {"atomic_inc atomic_dec", kWords, "T*T", Shape::scalars},
    {"atomic_cmpxchg", kWords, "T*TTT", Shape::scalars},
    {"async_work_group_copy", kNumbers, "u*T*Tzu", Shape::whole},
    {"async_work_group_strided_copy", kNumbers, "u*T*Tzzu", Shape::whole},
    {"wait_group_events", kFloat, "vi*u", Shape::scalars},
    {"prefetch", kFloat, "v*vz", Shape::scalars},
    {"barrier mem_fence read_mem_fence write_mem_fence", kFloat, "vu", Shape::scalars},
    {"get_work_dim", kFloat, "u", Shape::scalars},
    {"get_global_id get_global_offset get_global_size get_group_id get_local_id get_local_size "
     "get_num_groups",
     kFloat, "zu", Shape::scalars},

    // For Stoker's built-in header.
    {"__stoker_add_float", kReals, "T*TT", Shape::scalars},
    {"__stoker_shared_address", kFloat, "u*v", Shape::scalars},
});

Type type_for(char letter, Scalar element, std::size_t lanes, std::size_t mask_lanes) {
  const std::size_t bytes = bytes_of(element);
  switch (letter) {
    case 'T':
      return number(element, lanes);
    case 'S':
      return number(element);
    case 'R':
      return number(lanes == 1 ? i32 : integer_of(bytes, true), lanes);
    case 'G':
    case 'U':
      return number(integer_of(bytes, letter == 'G'), lanes);
    case 'W':
      return number(integer_of(2 * bytes, is_signed(element)), lanes);
    case 'I':
      return number(i32, lanes);
    case 'M':
      return number(integer_of(bytes, false), mask_lanes);
    case 'N':
      return number(element, mask_lanes);
    case 'i':
      return number(i32);
    case 'u':
      return number(u32);
    case 'z':
      return number(u64);
    case 'h':
      return number(f16);
    default:
      return {};
  }
}

/// Makes a family's overloads at one width.
std::vector<Candidate> overloads_of(const Family& family, std::string_view operation,
                                    std::size_t lanes, std::size_t mask_lanes = 1) {
  std::vector<Candidate> candidates;
  for (const std::string_view signature : split(family.signatures, ' ')) {
    for (auto element = i8; element <= f64;
         element = static_cast<Scalar>(static_cast<int>(element) + 1)) {
      if ((family.elements & bit(element)) == 0) continue;
      Candidate candidate{.result = type_for(signature[0], element, lanes, mask_lanes),
                          .parameters = {},
                          .operation = std::string(operation),
                          .is_lanewise = family.shape == Shape::lanewise,
                          .element = element};
      for (std::size_t at = 1; at < signature.size(); ++at) {
        const bool is_pointer = signature[at] == '*';
        const char letter = signature[is_pointer ? ++at : at];
        const Type type = type_for(letter, element, lanes, mask_lanes);
        candidate.parameters.push_back(is_pointer ? pointer_to(type) : type);
        candidate.is_generic.push_back(letter == 'T' || letter == 'S');
      }
      // For scalars, the forms with T and with S are one.
      const auto is_same = [&](const Candidate& other) {
        return std::ranges::equal(candidate.parameters, other.parameters, same_type);
      };
      if (std::ranges::none_of(candidates, is_same)) candidates.push_back(std::move(candidate));
    }
  }
  return candidates;
}

bool consume(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

/// Gives the overloads the rounding that `suffix` names, or drops them if it names none.
std::vector<Candidate> with_rounding(std::vector<Candidate> candidates, std::string_view suffix) {
  if (!one_of(suffix, {"", "_rte", "_rtz", "_rtp", "_rtn"})) return {};
  for (Candidate& candidate : candidates)
    candidate.variant = suffix.empty() ? "usual" : suffix.substr(1);
  return candidates;
}

/// Takes what follows `convert_`.
std::vector<Candidate> conversions(std::string_view name) {
  const std::string_view type_name = name.substr(0, name.find('_'));
  const auto type = predefined_type(type_name);
  if (!type || !type->is_number() || (bit(type->scalar) & kNumbers) == 0) return {};
  name.remove_prefix(type_name.size());
  const bool saturates = consume(name, "_sat");
  auto candidates =
      overloads_of({"", kNumbers, "TT"}, saturates ? "convert_sat" : "convert", type->lanes);
  for (Candidate& candidate : candidates) candidate.result = *type;
  return with_rounding(std::move(candidates), name);
}

/// Takes what follows `vload` or `vstore`.
std::vector<Candidate> loads_or_stores(bool stores, std::string_view name) {
  const std::string_view form = consume(name, "a_half")  ? "a_half"
                                : consume(name, "_half") ? "_half"
                                                         : "";
  const std::string_view count = name.substr(0, name.find('_'));
  const bool is_half = !form.empty();
  if (!one_of(count, {"2", "3", "4", "8", "16"}) && !(is_half && count.empty())) return {};
  const Family family = !is_half ? Family{"", kNumbers, stores ? "vTz*S" : "Tz*S", Shape::whole}
                        : stores ? Family{"", kReals, "vTz*h", Shape::whole}
                                 : Family{"", kFloat, "Tz*h", Shape::whole};
  const std::string operation = (stores ? "vstore" : "vload") + std::string(form);
  auto candidates = overloads_of(family, operation, parse_number<std::size_t>(count).value_or(1));
  return with_rounding(std::move(candidates), name.substr(count.size()));
}

const Family* family_of(std::string_view name) {
  static const auto* const families = [] {
    auto* by_name = new std::map<std::string_view, const Family*>;
    for (const Family& family : kFamilies) {
      for (const std::string_view one : split(family.names, ' ')) by_name->emplace(one, &family);
    }
    return by_name;
  }();
  const auto found = families->find(name);
  return found == families->end() ? nullptr : found->second;
}

}  // namespace

std::vector<Candidate> built_in_overloads(std::string_view name,
                                          std::span<const Operand> arguments) {
  if (name.find("_image") != std::string_view::npos) return image_overloads(name);
  if (consume(name, "convert_")) return conversions(name);
  if (consume(name, "vload")) return loads_or_stores(false, name);
  if (consume(name, "vstore")) return loads_or_stores(true, name);
  std::string operation = consume(name, "atom_") ? "atomic_" : "";
  operation += name;
  const Family* family = family_of(operation);
  if (family == nullptr) return {};

  // No conversion changes a vector's width, so only that of the first vector need be tried.
  std::size_t lanes = 1;
  for (const Operand argument : arguments) {
    if (lanes == 1 && family->shape != Shape::scalars)
      lanes = (argument->type.is_pointer() ? *argument->type.target : argument->type).lanes;
  }
  if (lanes == 1 && family->shape == Shape::vectors) lanes = 4;
  if (lanes > 1 && operation == "select") operation = "select_lane";
  return overloads_of(
      *family, operation, lanes,
      arguments.empty() ? 2 : std::max<std::size_t>(arguments.back()->type.lanes, 2));
}

bool asks_position(std::string_view name) {
  return one_of(name, {"get_global_id", "get_global_size", "get_global_offset", "get_group_id",
                       "get_num_groups", "get_work_dim"});
}

}  // namespace stoker::language::c
