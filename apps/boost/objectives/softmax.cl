// With the miss for a hessian, a leaf never passes 1, and a rare class that is badly missed does
// not take the huge step that the true curvature would give it.
float2 gradient(Row row) {
  const float chance = class_chance(row);
  const float miss = row.label == (float)row.output ? chance - 1 : chance;
  return (float2)(miss, greater(magnitude(miss), 1e-16f));
}
