// The error is smoothed within the scale of the residuals, which shrinks as the fit improves. The
// hessian is that of the parabola that bounds it, so a step never overshoots.
float2 gradient(Row row) {
  const float residual = row.margin - row.label;
  const float curvature = huber_curvature(residual, row.scale);
  return (float2)(residual * curvature, curvature);
}
