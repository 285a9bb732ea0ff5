// The gradients that checkpoints of versions 1 and 2 began with, and so must end with. The first
// setting tells the objective, and the second is Poisson's `max_delta_step`.
float2 gradient(Row row) {
  if (row.settings[0] == SOFTMAX) {
    const float chance = class_chance(row);
    return (float2)(row.label == (float)row.output ? chance - 1 : chance,
                    greater(2 * chance * (1 - chance), 1e-16f));
  }
  if (row.settings[0] == LOG) {
    return (float2)(exponential(row.margin) - row.label, exponential(row.margin + row.settings[1]));
  }
  const float residual = row.margin - row.label;
  return (float2)((float)((residual > 0) - (residual < 0)), 1);
}
