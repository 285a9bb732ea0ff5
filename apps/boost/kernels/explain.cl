// Why a model predicts what it does. The range is the rows, and results have a run of rows for each
// cell, so that neighbouring items write neighbouring places.

// A tree is its root and its depth.
kernel void find_leaves(global const float* raw, uint width, global const Test* tests,
                        global const uint* sets, global const uint2* trees, uint count,
                        global float* leaves) {
  const size_t row = get_global_id(0), rows = get_global_size(0);
  for (uint tree = 0; tree < count; ++tree) {
    uint at = trees[tree].x;
    for (uint4 test = test_at(tests, at); test.x != 0; test = test_at(tests, at))
      at = child_of(test, sets, raw[row * width + test.y]);
    leaves[tree * rows + row] = at - trees[tree].x;
  }
}

// Saabas's approximation: each split on a row's way is credited with the change of the mean.
kernel void credit_splits(global const float* raw, uint width, global const Test* tests,
                          global const uint* sets, global const uint2* trees, uint count,
                          global const float* means, global float* credits) {
  const size_t row = get_global_id(0), rows = get_global_size(0);
  for (uint tree = 0; tree < count; ++tree) {
    uint at = trees[tree].x;
    for (uint4 test = test_at(tests, at); test.x != 0; test = test_at(tests, at)) {
      const uint child = child_of(test, sets, raw[row * width + test.y]);
      credits[test.y * rows + row] += means[child] - means[at];
      at = child;
    }
  }
}

float total_of(float4 terms) { return (terms.x + terms.y) + (terms.z + terms.w); }

// SHAP values, by quadrature. Let each feature be known with chance t. A leaf is then reached with
// a product over the features on its way: of (1 - t) z + t if the row follows all that feature's
// edges, and of (1 - t) z if not, where z is `through`. A feature's value is the integral over t of
// the expected prediction's derivative by its own chance. That is a polynomial, so Gauss's rule is
// exact.
//
// One launch takes four of the rule's points. `inverses` has 1 / ((1 - t) z + t) for each edge at
// those, and `per_unknown` is 1 / (1 - t). All rows walk all edges in the same order, so no lanes
// part.
kernel void share_out(global const float* raw, uint width, global const Test* tests,
                      global const uint* sets, global const Edge* edges, uint first, uint end,
                      global const float4* inverses, float4 points, float4 weights,
                      float4 per_unknown, uint finds_interactions, global float* cells) {
  const size_t row = get_global_id(0), rows = get_global_size(0);
  const size_t side = width + 1;
  cells += row;
  // For the edges on the way down: the chance of reaching the child, the expected value of its
  // leaves so far, and how much the edge changes its feature's logarithmic derivative.
  float4 reach[DEEPEST], below[DEEPEST], change[DEEPEST];
  uint features[DEEPEST];
  bool follows[DEEPEST];
  for (uint at = first; at < end; ++at) {
    const Edge edge = edges[at];
    const uint depth = edge.depth;
    float4 inverse_before = (float4)(1.0f), slope_before = (float4)(0.0f);
    bool followed = true;
    if (edge.earlier != NO_EDGE) {
      followed = follows[edges[edge.earlier].depth];
      inverse_before = inverses[edge.earlier];
      slope_before = (1 - edges[edge.earlier].through) * inverse_before;
    }
    const float value = raw[row * width + edge.feature];
    const bool goes = followed && child_of(test_at(tests, edge.parent), sets, value) == edge.child;
    const float4 unknown = edge.through * (1 - points);
    const float4 factor =
        followed ? (goes ? unknown + points : unknown) * inverse_before : (float4)(edge.share);
    const float4 slope = goes ? (1 - edge.through) * inverses[at] : -per_unknown;
    const float4 reached = (depth == 0 ? weights : reach[depth - 1]) * factor;
    reach[depth] = reached;
    change[depth] = followed ? slope - slope_before : (float4)(0.0f);
    features[depth] = edge.feature;
    follows[depth] = goes;
    below[depth] = (float4)(0.0f);
    if (edge.closes == 0) continue;

    float4 sum = reached * as_float(tests[edge.child].value);
    for (uint closed = 0; closed < edge.closes; ++closed) {
      const uint level = depth - closed, feature = features[level];
      sum += below[level];
      const float4 own = sum * change[level];
      cells[(finds_interactions ? feature * (side + 1) : feature) * rows] += total_of(own);
      for (uint above = 0; finds_interactions && above < level; ++above) {
        const uint other = features[above];
        if (other == feature) continue;
        // Each of the two features gives half of their joint effect up from its own cell.
        const float joint = 0.5f * total_of(own * change[above]);
        cells[(feature * side + other) * rows] += joint;
        cells[(other * side + feature) * rows] += joint;
        cells[feature * (side + 1) * rows] -= joint;
        cells[other * (side + 1) * rows] -= joint;
      }
    }
    if (edge.closes <= depth) below[depth - edge.closes] += sum;
  }
}
