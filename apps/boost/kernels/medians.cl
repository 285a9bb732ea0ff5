// In checkpoints of versions 1 and 2, a leaf for the absolute error is the weighted median of its
// residuals. That is found a byte at a time from counts, which ranks can sum. A node's `best` holds
// the bytes so far, and `left_h` the weight below them.

// `nodes` and `counts` hold `node_count` of the tree's nodes, from `first_node` on.
kernel void count_bytes(global const uchar* bins, global const Rule* rules, global const uint* sets,
                        Settings settings, global const Node* nodes, uint first_node,
                        uint node_count, global const float* margins, global const float* labels,
                        global const int2* gradients, uint shift, global long* counts) {
  const size_t row = get_global_id(0);
  const Page page = {bins, settings.stride};
  uint leaf = 0;
  while (rules[leaf].left != 0) leaf = child_for(rules, leaf, sets, settings.set_words, page, row);
  leaf -= first_node;
  if (leaf >= node_count) return;
  const uint key = key_of(labels[row] - margins[row]) >> shift;
  if (shift == 24 || key >> 8 == nodes[leaf].best)
    stoker_atomic_add(counts + (size_t)leaf * 256 + key % 256, (long)gradients[row].y);
}

kernel void narrow_medians(global Node* nodes, global Rule* rules, global const long* counts,
                           uint shift, float eta) {
  const size_t id = get_global_id(0);
  global Node* node = nodes + id;
  if (node->left != 0 || node->h == 0) return;
  long below = shift == 24 ? 0 : node->left_h;
  uint byte = 0;
  for (; byte < 255 && 2 * (below + counts[id * 256 + byte]) < node->h; ++byte)
    below += counts[id * 256 + byte];
  node->left_h = below;
  node->best = (shift == 24 ? 0 : node->best << 8) | byte;
  if (shift != 0) return;
  node->value = from_key((uint)node->best) * eta;
  rules[id].bin = as_uint(node->value);
}
