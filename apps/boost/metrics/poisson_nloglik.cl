// The host adds the term that does not depend on the prediction.
float row_loss(Row row, float prediction) {
  const float mean = greater(prediction, 1e-16f);
  return mean - row.label * logarithm(mean);
}
