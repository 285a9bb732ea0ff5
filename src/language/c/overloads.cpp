#include "language/c/overloads.hpp"

#include <algorithm>

namespace stoker::language::c {
namespace {

/// How far an argument is from a parameter, from the best fit to none.
enum class Fit { exact, qualified, promotion, conversion, widening, loose, none };

Fit pointer_fit(const Type& from, const Type& to, bool knows_space) {
  const Qualifiers& has = from.qualifiers;
  const Qualifiers& wants = to.qualifiers;
  if (knows_space && has.space != wants.space) return Fit::none;
  const bool drops = (has.is_const && !wants.is_const) || (has.is_volatile && !wants.is_volatile);
  const bool adds = has.is_const != wants.is_const || has.is_volatile != wants.is_volatile;
  if (same_type(from, to)) {
    if (!knows_space) return Fit::exact;
    return drops ? Fit::loose : adds ? Fit::qualified : Fit::exact;
  }
  if (from.is_void() || to.is_void()) return Fit::conversion;
  // Clang would take any other pointer with a warning, and read the memory as the wrong type.
  const bool differs_in_sign =
      from.is_integer() && to.is_integer() && bytes_of(from) == bytes_of(to);
  return differs_in_sign ? Fit::loose : Fit::none;
}

/// A built-in has one candidate for all the address spaces and qualifiers of a pointer.
Fit fit_of(Operand argument, const Type& to, bool is_built_in) {
  const Type& from = argument->type;
  if (from.is_pointer() && to.is_pointer())
    return pointer_fit(*from.target, *to.target, !is_built_in);
  if (same_type(from, to)) return Fit::exact;
  if (from.is_integer() && to.is_sampler()) return Fit::conversion;
  if (from.is_scalar() && to.is_vector()) return Fit::widening;
  if (from.is_scalar() && to.is_scalar()) {
    const Scalar wider = from.scalar == Scalar::f32 ? Scalar::f64 : promoted(from.scalar);
    return to.scalar == wider ? Fit::promotion : Fit::conversion;
  }
  const bool is_null = from.is_integer() && argument->constant && argument->constant->lanes[0] == 0;
  const bool is_test = from.is_pointer() && to.is_scalar() && to.scalar == Scalar::boolean;
  return (is_null && to.is_pointer()) || is_test ? Fit::conversion : Fit::none;
}

struct Viable {
  const Candidate* candidate;
  std::vector<Fit> fits;

  [[nodiscard]] bool beats(const Viable& other) const {
    if (!std::ranges::equal(fits, other.fits, std::less_equal<>())) return false;
    // The source's own function replaces a built-in that fits as well.
    return fits != other.fits ||
           (candidate->function != nullptr && other.candidate->function == nullptr);
  }
};

/// Clang finds `max(1, 2u)` and `sqrt(2)` ambiguous, and some drivers take them. Their plain
/// meaning is the overload for the arguments' common type, or for float if there is none for it.
void prefer_common_type(std::vector<const Candidate*>& best, std::span<const Operand> arguments) {
  if (std::ranges::any_of(best, [](const Candidate* one) { return one->function != nullptr; }))
    return;
  Scalar common = Scalar::i32;
  std::size_t lanes = 1;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    const Type& type = arguments[at]->type;
    if (!type.is_number()) continue;
    if (best[0]->is_generic[at]) common = std::max(common, type.scalar);
    lanes = std::max<std::size_t>(lanes, type.lanes);
  }
  if (bytes_of(common) > 8) common = integer_of(8, is_signed(common));
  for (const Scalar wanted : {common, Scalar::f32}) {
    const auto found = std::ranges::find_if(best, [&](const Candidate* one) {
      return one->element == wanted && std::ranges::all_of(one->parameters, [&](const Type& type) {
               return type.lanes <= lanes;
             });
    });
    if (found == best.end()) continue;
    best = {*found};
    return;
  }
}

}  // namespace

std::vector<const Candidate*> best_overloads(std::span<const Candidate> candidates,
                                             std::span<const Operand> arguments) {
  std::vector<Viable> viable;
  for (const Candidate& candidate : candidates) {
    if (candidate.parameters.size() != arguments.size()) continue;
    std::vector<Fit> fits;
    for (std::size_t at = 0; at < arguments.size(); ++at)
      fits.push_back(
          fit_of(arguments[at], candidate.parameters[at], candidate.function == nullptr));
    if (std::ranges::count(fits, Fit::none) == 0) viable.push_back({&candidate, std::move(fits)});
  }
  // The memory that a pointer names decides: `atomic_min(unsigned_pointer, 5)` is unsigned.
  const auto is_loose = [](const Viable& one) {
    return std::ranges::count(one.fits, Fit::loose) != 0;
  };
  if (!std::ranges::all_of(viable, is_loose)) std::erase_if(viable, is_loose);
  std::vector<const Candidate*> best;
  for (const Viable& one : viable) {
    if (std::ranges::none_of(viable, [&](const Viable& other) { return other.beats(one); }))
      best.push_back(one.candidate);
  }
  if (best.size() > 1) prefer_common_type(best, arguments);
  return best;
}

}  // namespace stoker::language::c
