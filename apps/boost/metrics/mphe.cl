// The setting is the slope. This form of the loss does not cancel near the label.
float row_loss(Row row, float prediction) {
  const float miss = prediction - row.label, curvature = huber_curvature(miss, row.settings[0]);
  return miss * curvature * miss * reciprocal(1 + curvature);
}
