float row_loss(Row row, float prediction) {
  const float ratio = (row.label + 1e-6f) * reciprocal(greater(prediction, 0) + 1e-6f);
  return 2 * (ratio - 1 - logarithm(ratio));
}
