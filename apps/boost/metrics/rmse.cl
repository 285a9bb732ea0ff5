float row_loss(Row row, float prediction) {
  const float miss = prediction - row.label;
  return miss * miss;
}
