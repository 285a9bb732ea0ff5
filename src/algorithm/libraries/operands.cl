// What brings operands into the form that a library takes, and results back. REAL is float or
// double.

#define MOST_AXES 7

// operands.hpp has the same struct, and says what it means.
typedef struct {
  ulong size[MOST_AXES];
  ulong present[MOST_AXES];
  ulong stride[MOST_AXES];
  ulong period;
  uint rank;
  uint mirrored;
  uint from_complex;
  uint to_complex;
} Arrangement;

kernel void scale_numbers(global REAL* values, REAL factor) { values[get_global_id(0)] *= factor; }

kernel void widen_halves(global const half* from, global float* to) {
  to[get_global_id(0)] = vload_half(get_global_id(0), from);
}

kernel void narrow_to_halves(global const float* from, global half* to) {
  vstore_half_rte(from[get_global_id(0)], get_global_id(0), to);
}

// The parts are read one by one, since the source need not be aligned as a complex number is.
REAL2 element(global const REAL* from, ulong at, bool is_present, bool is_complex) {
  if (!is_present) return (REAL2)(0);
  return is_complex ? (REAL2)(from[2 * at], from[2 * at + 1]) : (REAL2)(from[at], 0);
}

kernel void rearrange(global const REAL* from, global REAL* to, Arrangement how, REAL factor) {
  const ulong place = get_global_id(0);
  // The opposite of a frequency has the negative index along each mirrored axis.
  ulong own = 0, opposite = 0;
  bool has_own = true, has_opposite = true;
  ulong last = 0, opposite_last = 0;
  ulong rest = place;
#pragma unroll
  for (uint axis = 0; axis < MOST_AXES; ++axis) {
    if (axis >= how.rank) continue;
    const ulong outer = axis + 1 == how.rank ? 0 : rest / how.size[axis];
    const ulong index = rest - outer * how.size[axis];
    const ulong period = axis == 0 ? how.period : how.size[axis];
    const ulong negative = axis < how.mirrored && index != 0 ? period - index : index;
    rest = outer;
    own += index * how.stride[axis];
    opposite += negative * how.stride[axis];
    has_own = has_own && index < how.present[axis];
    has_opposite = has_opposite && negative < how.present[axis];
    if (axis == 0) {
      last = index;
      opposite_last = negative;
    }
  }

  REAL2 value = element(from, own, has_own, how.from_complex);
  if (how.mirrored != 0 && opposite_last <= last) {
    const REAL2 conjugate =
        element(from, opposite, has_opposite, how.from_complex) * (REAL2)(1, -1);
    value = opposite_last < last ? conjugate : (REAL)0.5f * value + (REAL)0.5f * conjugate;
    if (opposite == own && has_own && has_opposite) value.y = 0;
  }
  value *= factor;
  if (how.to_complex) {
    to[2 * place] = value.x;
    to[2 * place + 1] = value.y;
  } else {
    to[place] = value.x;
  }
}
