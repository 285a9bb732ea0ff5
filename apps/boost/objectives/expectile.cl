// The settings are the levels. A later output is the gap to the one before, so that the curves
// cannot cross, and it moves its own expectile and all the higher ones.
float2 gradient(Row row) {
  float2 sum = (float2)(0, 0);
  float expectile = row.margins[0];
  for (uint output = 0; output < row.outputs; ++output) {
    if (output != 0) expectile += gap_of(row.margins[output * row.rows]);
    if (output < row.output) continue;
    const float miss = expectile - row.label, level = row.settings[output];
    const float share = miss >= 0 ? 1 - level : level;
    sum += (float2)(share * miss, share);
  }
  const float slope = row.output == 0 ? 1 : sigmoid(row.margin);
  return (float2)(sum.x * slope, sum.y * slope * slope);
}
