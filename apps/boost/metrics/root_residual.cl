// The square of this one's mean is the scale of the residuals, which outliers hardly move. It keeps
// 17 bits, so that a whole weight multiplies it exactly and equals repeated rows.
float row_loss(Row row, float prediction) {
  const float size = greater(magnitude(prediction - row.label), 1e-30f);
  return as_float(as_uint(size * reciprocal_root(size)) & 0xFFFFFF80u);
}
