// Which features a new node may be split on, where there are feature weights or interaction
// constraints. A sub-group takes a node, and has a row of `allowed` and of `marks` for it.

// The lighter a feature, the later it tends to come. The low half parts equal keys.
ulong draw_key(uint feature, global const float* per_weight, ulong key) {
  const float uniform = ((uint)(scramble(key + feature) >> 41) + 0.5f) * 0x1p-23f;
  return upsample(as_uint(magnitude(logarithm(uniform)) * per_weight[feature]), feature);
}

// Keeps the `count` allowed features that come first. A lane touches only its own.
void keep_drawn(global uchar* allowed, uint features, uint count, global const float* per_weight,
                ulong key) {
  ulong last = 0;
  for (ulong bit = 1ul << 62; bit != 0; bit = bit == 1ul << 32 ? 1ul << 17 : bit / 2) {
    uint before = 0;
    for (uint at = LANE; at < features; at += LANES)
      before += allowed[at] && draw_key(at, per_weight, key) < (last | bit);
    if (stoker_sub_group_reduce_add(before) < count) last |= bit;
  }
  for (uint at = LANE; at < features; at += LANES)
    allowed[at] &= draw_key(at, per_weight, key) <= last;
}

uint parent_of(global const Node* nodes, uint id) {
  uint parent = 0;
  for (uint at = LANE; at < id; at += LANES) {
    if (nodes[at].left != 0 && id - nodes[at].left < 2) parent = at;
  }
  return stoker_sub_group_reduce_max(parent);
}

enum { ON_THE_WAY = 1, IN_A_GROUP = 2 };

// A feature stays allowed if it is on the way to the node, or in a group that has all of those.
// `members` lists the groups, each from its entry in `group_starts`.
void keep_interacting(global uchar* allowed, global uchar* marks, uint features,
                      global const Node* nodes, uint id, global const uint* group_starts,
                      uint groups, global const uint* members) {
  for (uint at = LANE; at < features; at += LANES) marks[at] = 0;
  uint own_on_the_way = 0;
  while (id != 0) {
    id = parent_of(nodes, id);
    const uint feature = nodes[id].feature;
    if (feature % LANES != LANE) continue;
    own_on_the_way += marks[feature] == 0;
    marks[feature] = ON_THE_WAY;
  }
  const uint on_the_way = stoker_sub_group_reduce_add(own_on_the_way);
  for (uint group = 0; group < groups; ++group) {
    uint found = 0;
    for (uint at = group_starts[group]; at < group_starts[group + 1]; ++at)
      found += members[at] % LANES == LANE && (marks[members[at]] & ON_THE_WAY) != 0;
    if (stoker_sub_group_reduce_add(found) != on_the_way) continue;
    for (uint at = group_starts[group]; at < group_starts[group + 1]; ++at) {
      if (members[at] % LANES == LANE) marks[members[at]] |= IN_A_GROUP;
    }
  }
  for (uint at = LANE; at < features; at += LANES) allowed[at] &= marks[at] != 0;
}

// `drawn` has how many features a tree, a level and a node take. Without `per_weight`, `evaluate`
// draws them.
kernel void allow(global const Plan* plan, global const Node* nodes, uint features, uint4 drawn,
                  global const float* per_weight, ulong key, global const uint* group_starts,
                  uint groups, global const uint* members, global uchar* allowed,
                  global uchar* marks) {
  const size_t place = get_global_id(0) / LANES;
  const uint id = plan->first_new + place;
  if (id >= plan->nodes) return;
  allowed += place * features;
  for (uint at = LANE; at < features; at += LANES) allowed[at] = 1;
  if (per_weight) {
    if (drawn.x < features) keep_drawn(allowed, features, drawn.x, per_weight, scramble(key));
    if (drawn.y < drawn.x)
      keep_drawn(allowed, features, drawn.y, per_weight, scramble(key + 1 + 2 * nodes[id].depth));
    if (drawn.z < drawn.y)
      keep_drawn(allowed, features, drawn.z, per_weight, scramble(key + 2 + 2 * id));
  }
  if (groups != 0 && id != 0)
    keep_interacting(allowed, marks + place * features, features, nodes, id, group_starts, groups,
                     members);
}
