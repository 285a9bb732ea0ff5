float row_loss(Row row, float prediction) {
  const float mean = greater(prediction, 1e-6f);
  return row.label * reciprocal(mean) + logarithm(mean);
}
