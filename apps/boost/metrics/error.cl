// The setting is the threshold.
float row_loss(Row row, float prediction) {
  return prediction > row.settings[0] ? 1 - row.label : row.label;
}
