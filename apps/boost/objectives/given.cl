// The round's gradients were found before its trees: from queries, from risk sets, or by the user.
// A split takes rows without a hessian to be absent, so a row with a gradient has at least a
// little.
float2 gradient(Row row) {
  const float2 pair = row.prepared[row.at];
  return (float2)(pair.x, greater(pair.y, pair.x == 0 ? 0 : 1e-30f));
}
