// A label of 0 gives infinity.
float row_loss(Row row, float prediction) {
  const float size = magnitude(row.label);
  return size < FLT_MIN ? INFINITY : magnitude(prediction - row.label) * reciprocal(size);
}
