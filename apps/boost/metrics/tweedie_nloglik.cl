// The setting is the variance's power, between 1 and 2.
float row_loss(Row row, float prediction) {
  const float power = row.settings[0], log_mean = logarithm(greater(prediction, 1e-30f));
  return row.label * exponential((1 - power) * log_mean) * reciprocal(power - 1) +
         exponential((2 - power) * log_mean) * reciprocal(2 - power);
}
