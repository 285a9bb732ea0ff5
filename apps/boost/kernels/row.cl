// What an objective's `gradient` and a metric's `row_loss` are given: one output of one row.

typedef struct {
  float margin, label;
  uint output, outputs;
  // The row's others lie `rows` apart, by output and by column of the labels.
  global const float* margins;
  global const float* labels;
  size_t rows;
  global const float* settings;  // as the table of objectives or of metrics says
  // These are for objectives that ask for them.
  float scale;  // of the output's residuals
  global const float2* prepared;
  size_t at;  // the row's place in `prepared`
} Row;

// With `label_step` 0 all outputs have the first label, and with 1 each has its own.
Row row_at(size_t at, size_t rows, uint output, uint outputs, global const float* margins,
           global const float* labels, uint label_step, global const float* settings) {
  const Row row = {margins[output * rows + at],
                   labels[output * label_step * rows + at],
                   output,
                   outputs,
                   margins + at,
                   labels + at,
                   rows,
                   settings,
                   0,
                   0,
                   at};
  return row;
}

// For the softmax, `prepared` has the row's greatest margin and the reciprocal of its sum.
float class_chance(Row row) {
  return exponential(row.margin - row.prepared[row.at].x) * row.prepared[row.at].y;
}

uint likeliest_class(Row row) {
  uint top = 0;
  for (uint output = 1; output < row.outputs; ++output)
    top = row.margins[output * row.rows] > row.margins[top * row.rows] ? output : top;
  return top;
}

// 1 / sqrt(1 + (residual / width)^2)
float huber_curvature(float residual, float width) {
  const float ratio = bounded(residual * reciprocal(width), 1e15f);
  return reciprocal_root(fma(ratio, ratio, 1.0f));
}
