float2 gradient(Row row) {
  const float chance = sigmoid(row.margin);
  return (float2)(chance - row.label, greater(chance * (1 - chance), 1e-16f));
}
