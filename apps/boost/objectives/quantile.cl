// The settings are the levels. The pinball loss's step becomes a tanh, whose width is a share of
// the residuals' scale, and the hessian is that of a bounding parabola. The two constants are
// XGBoost's, so that `lambda` and `min_child_weight` mean the same.
float2 gradient(Row row) {
  const float width = 0.04f, least_ratio = 3e-4f;
  const float x = bounded((row.margin - row.label) * reciprocal(width * row.scale), 1e9f);
  const float size = magnitude(x);
  const float step = size < 0.01f ? x : 2 * sigmoid(2 * x) - 1;
  const float ratio = size < 0.01f ? 1 : magnitude(step) * reciprocal(size);
  return (float2)(0.5f * row.scale * (step + 1 - 2 * row.settings[row.output]),
                  12.5f * greater(ratio, least_ratio));
}
