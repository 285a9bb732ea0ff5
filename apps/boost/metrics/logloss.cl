float row_loss(Row row, float prediction) {
  const float likely = row.label * logarithm(greater(prediction, 1e-16f));
  return -likely - (1 - row.label) * logarithm(greater(1 - prediction, 1e-16f));
}
