float row_loss(Row row, float prediction) {
  const float miss = logarithm(greater(prediction + 1, 1e-6f)) - logarithm(row.label + 1);
  return miss * miss;
}
