// The operator of a selection, in the form that operator.cl has: it adds up the elements kept.

typedef ulong Value;
#define VALUE_IS_COUNT

INLINE Value identity(void) { return 0; }
INLINE Value combine(Value a, Value b) { return a + b; }
