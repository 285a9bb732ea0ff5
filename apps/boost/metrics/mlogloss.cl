float row_loss(Row row, float prediction) {
  const float top = row.margins[likeliest_class(row) * row.rows];
  float sum = 0;
  for (uint output = 0; output < row.outputs; ++output)
    sum += exponential(row.margins[output * row.rows] - top);
  return lesser(logarithm(sum) + (top - row.margins[(uint)row.label * row.rows]), 36.8413615f);
}
