// From a value to its bin, and from a bin to its cell in a histogram.

#define NO_BIN UINT_MAX

// Adding 0 makes -0 and 0 one value.
uint key_of_value(float value) { return key_of(value + 0.0f); }

// NO_BIN for a missing value, or a category that has none.
uint bin_of(float value, Feature feature, global const float* edges) {
  // The sign of a difference steers the search, as compilers turn a comparison into a branch.
  // Adding 0 takes the sign off -0.
  const float x = value + 0.0f;
  edges += feature.first_edge;
  uint bin = 0;
  for (uint left = feature.bins; left > 1; left -= left / 2)
    bin += left / 2 & ~(as_int(x - edges[bin + left / 2]) >> 31);
  return feature.bins != 0 && (feature.kind == NUMERIC ? x == x : edges[bin] == x) ? bin : NO_BIN;
}

// Each column's last cell is for MISSING.
uint cell_of(uint bin) { return bin + bin / BINS_A_COLUMN; }
