// The operator of a reduction or a scan. The host defines OPERATOR, an expression of two Results
// called operand0 and operand1, and its IDENTITY.
//
// The kernels combine Values: a Result alone, or with its position, or with a segment's start.

INLINE Result apply(Result operand0, Result operand1) { return OPERATOR; }

// Padding with the identity turns a sum of -0 into +0, and devices make NaNs of different bits.
// After this, neither shows how the work was tiled or where it ran.
INLINE Result settled(Result value) {
#ifdef CANONICAL_NAN
  return value != value ? CANONICAL_NAN : value == IDENTITY ? IDENTITY : value;
#else
  return value;
#endif
}

#if defined(FINDS_POSITION)

// Here OPERATOR tells whether operand1 beats operand0, so a tie goes to the earlier position.
typedef struct {
  long position;
  Result result;
} Value;

INLINE Value value_of(Result result, long position) { return (Value){position, result}; }
INLINE Value identity(void) { return value_of(IDENTITY, -1); }
INLINE Value combine(Value a, Value b) {
  const bool later = apply(a.result, b.result) != 0;
  return value_of(later ? b.result : a.result, later ? b.position : a.position);
}
INLINE OUTPUT output_of(Value value) { return value.position; }

#elif defined(SEGMENTED)

// The result of a stretch since the last start of a segment, and whether it holds such a start.
typedef struct {
  Result result;
  uint has_start;
} Value;

INLINE Value value_of(Result result, uint has_start) { return (Value){result, has_start}; }
INLINE Value identity(void) { return value_of(IDENTITY, 0); }
INLINE Value combine(Value a, Value b) {
  return value_of(b.has_start ? b.result : apply(a.result, b.result), a.has_start | b.has_start);
}
INLINE OUTPUT output_of(Value value) { return settled(value.result); }

#else

typedef Result Value;

INLINE Value value_of(Result result, long unused) { return result; }
INLINE Value identity(void) { return IDENTITY; }
INLINE Value combine(Value a, Value b) { return apply(a, b); }
INLINE OUTPUT output_of(Value value) { return settled(value); }

#endif
