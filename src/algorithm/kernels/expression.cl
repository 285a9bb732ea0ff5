// Evaluates the caller's expression. The host defines:
//
//   ELEMENTWISE(X), INDEXED(X), SCALARS(X)   X(type, name) for each operand of that kind
//   EXPRESSION                               in those names and `i`, converted to RESULT
//
// A float16 operand has the type ushort here.

typedef RESULT Result;

#define BUFFER_PARAMETER(T, name) global const T *name,
#define INDEXED_PARAMETER(T, name) global const T *name, ulong name##_size,
#define SCALAR_PARAMETER(T, name) T name,
#define NAME(T, name) name,
#define NAME_AND_SIZE(T, name) name, name##_size,

// A kernel starts its parameters with the first, and gathers them with the second.
#define OPERAND_PARAMETERS      \
  ELEMENTWISE(BUFFER_PARAMETER) \
  INDEXED(INDEXED_PARAMETER) SCALARS(SCALAR_PARAMETER) global uint* fault
#define OPERANDS \
  { ELEMENTWISE(NAME) INDEXED(NAME_AND_SIZE) SCALARS(NAME) fault }

#define BUFFER_FIELD(T, name) global const T* name;
#define INDEXED_FIELD(T, name) BUFFER_FIELD(T, name) ulong name##_size;
#define SCALAR_FIELD(T, name) T name;

typedef struct {
  ELEMENTWISE(BUFFER_FIELD) INDEXED(INDEXED_FIELD) SCALARS(SCALAR_FIELD) global uint* fault;
} Operands;

INLINE float from_half(ushort bits) { return vload_half(0, (const half*)&bits); }

// The queue throws when it finds the fault, so the zero never passes for a result.
#define CHECKED_SUBSCRIPT(T, name)                       \
  INLINE T name##_at(const Operands* in, ulong index) {  \
    if (index < in->name##_size) return in->name[index]; \
    *in->fault = 1;                                      \
    return 0;                                            \
  }
INDEXED(CHECKED_SUBSCRIPT)

#define SCALAR_VARIABLE(T, name) const T name = in->name;

INLINE Result evaluate(const Operands* in, ELEMENTWISE(SCALAR_PARAMETER) long i) {
  SCALARS(SCALAR_VARIABLE)
  return EXPRESSION;
}

#define ELEMENT(T, name) (in->name + start)[offset],

// The index is split so that a GPU adds only the 32-bit part for each element.
INLINE Result evaluate_at(const Operands* in, ulong start, uint offset) {
  return evaluate(in, ELEMENTWISE(ELEMENT) start + offset);
}
