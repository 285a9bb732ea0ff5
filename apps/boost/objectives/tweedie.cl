// The setting is the variance's power: 1 for Poisson's distribution, and 2 for the gamma. A leaf's
// best value is the logarithm of the ratio of the two terms' sums. With this blend of them for a
// hessian, a step is bounded, and near that value.
float2 gradient(Row row) {
  const float power = row.settings[0];
  const float expected = exponential((2 - power) * row.margin);
  const float seen = row.label * exponential((1 - power) * row.margin);
  return (float2)(expected - seen, ((3 - power) * expected + power * seen) * 0.333333333f);
}
