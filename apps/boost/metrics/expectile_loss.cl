// The settings are the levels.
float row_loss(Row row, float prediction) {
  const float miss = prediction - row.label, level = row.settings[row.output];
  return (miss >= 0 ? 1 - level : level) * miss * miss;
}
