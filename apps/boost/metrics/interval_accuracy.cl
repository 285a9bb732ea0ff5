float row_loss(Row row, float prediction) {
  return prediction >= row.labels[0] && prediction <= row.labels[row.rows];
}
