// The setting is the slope. The true hessian vanishes far from the label, so this is that of the
// parabola that bounds the loss.
float2 gradient(Row row) {
  const float residual = row.margin - row.label;
  const float curvature = huber_curvature(residual, row.settings[0]);
  return (float2)(residual * curvature, curvature);
}
