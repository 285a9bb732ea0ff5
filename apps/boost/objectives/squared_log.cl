float2 gradient(Row row) {
  const float shifted = greater(row.margin + 1, 1e-6f), inverse = reciprocal(shifted);
  const float miss = logarithm(shifted) - logarithm(row.label + 1);
  return (float2)(miss * inverse, greater((1 - miss) * inverse * inverse, 1e-6f));
}
