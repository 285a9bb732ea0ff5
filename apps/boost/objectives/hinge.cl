float2 gradient(Row row) {
  const float side = 2 * row.label - 1;
  return row.margin * side < 1 ? (float2)(-side, 1) : (float2)(0, 0);
}
