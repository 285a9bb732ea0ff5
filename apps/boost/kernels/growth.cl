// The tree grows on the device, so that the host need not wait between levels.

Node new_node(long g, long h, uint depth, float lower, float upper) {
  const Node node = {g, h, 0, 0, 0, 0, 0, depth, -1, -1, lower, upper, 0, 0, 0, 0, 0, 0, 0};
  return node;
}

void make_leaf(Node* node, global Rule* rule, Settings settings, global const uint* largest) {
  const Judge judge = judge_for(settings, largest, node->lower, node->upper);
  node->weight = weight_of(&judge, node->g, node->h);
  node->value = node->weight * settings.eta;
  const Rule leaf = {0, 0, as_uint(node->value), 0};
  *rule = leaf;
}

// The range is the cells of a histogram. The root is the left side of a split that is not there.
kernel void plant(global Plan* plan, global Node* nodes, global Split* splits, global Build* builds,
                  Settings settings, uint rows, global long2* histograms,
                  global uint* spare_largest) {
  histograms[get_global_id(0)] = (long2)(0, 0);
  if (get_global_id(0) != 0) return;
  const float bound = settings.max_delta_step == 0 ? FLT_MAX : settings.max_delta_step;
  Node root = new_node(0, 0, 0, -bound, bound);
  root.slot = 0;
  const Split split = {rows, 0, 0, rows, 0};
  const Build build = {0, 0, 0};
  const Plan first = {1, 0, 0, 0, 0, 1, 0, 1};
  *nodes = root;
  *splits = split;
  *builds = build;
  *plan = first;
  spare_largest[0] = spare_largest[1] = 0;
}

// A set holds the categories that go right. Missing values go left, and with them every category
// that this node has not seen, as they do in XGBoost's prediction. But a split of one category from
// the rest counts the unseen among the rest.
void write_set(global uint* set, const Judge* judge, Feature feature, Candidate candidate,
               global const long2* cells) {
  for (uint word = 0; word < judge->settings.set_words; ++word) set[word] = 0;
  for (uint bin = 0; bin < feature.bins; ++bin) {
    const long2 sum = cells[cell_of(bin)];
    const bool is_taken =
        feature.kind == ONE_HOT
            ? bin == candidate.last
            : category_key(judge, sum, bin, candidate.is_descending) <= candidate.last;
    const bool is_placed =
        sum.y != 0 || (feature.kind == ONE_HOT && !judge->settings.is_old_checkpoint);
    if (is_placed && is_taken != (candidate.has_missing != 0)) set[bin / 32] |= 1u << bin % 32;
  }
}

// Writes the set of a node's best split so far, if that needs one and the window has its feature.
void note_set(global const Node* node, global uint* set, global const Candidate* candidates,
              global const long2* histograms, global const Feature* features,
              global const uint* largest, Settings settings, Window window) {
  const uint index = ~(uint)node->best;
  if (node->best == 0 || index - window.first_feature >= window.features) return;
  const Feature feature = features[index];
  if (feature.kind == NUMERIC) return;
  const Judge judge = judge_for(settings, largest, node->lower, node->upper);
  write_set(set, &judge, feature, candidates[index],
            histograms + first_cell(node->slot, feature, settings, window));
}

// Runs before the next window takes this one's place. `choose` does the same for the last. The
// range is the new nodes, or more.
kernel void note_sets(global const Plan* plan, global const Node* nodes, global uint* sets,
                      global const Candidate* candidates, global const long2* histograms,
                      global const Feature* features, global const uint* largest, Settings settings,
                      Window window) {
  const size_t place = get_global_id(0), id = plan->first_new + place;
  if (id < plan->nodes)
    note_set(nodes + id, sets + id * settings.set_words, candidates + place * settings.features,
             histograms, features, largest, settings, window);
}

// Gives another page's nodes what `evaluate` found. The range is the new nodes, or more.
kernel void pass_on_splits(global const Plan* plan, global const Node* from, global Node* to) {
  const size_t id = plan->first_new + get_global_id(0);
  if (id >= plan->nodes) return;
  to[id].g = from[id].g;
  to[id].h = from[id].h;
  to[id].best = from[id].best;
}

// Puts a tree behind the `trees` that wait for their download. The range is its nodes.
kernel void copy_tree(global const Node* nodes, global const uint* sets, global const uint* largest,
                      uint set_words, uint first_node, uint trees, global Node* all_nodes,
                      global uint* all_sets, global uint* all_largest) {
  const size_t id = get_global_id(0), to = first_node + id;
  all_nodes[to] = nodes[id];
  for (uint word = 0; word < set_words; ++word)
    all_sets[to * set_words + word] = sets[id * set_words + word];
  if (id != 0) return;
  all_largest[trees * 2] = largest[0];
  all_largest[trees * 2 + 1] = largest[1];
}

void adopt_best(Node* node, Feature feature, Candidate candidate) {
  const bool is_right = feature.kind != NUMERIC && !candidate.has_missing;
  node->left_g = is_right ? node->g - candidate.g : candidate.g;
  node->left_h = is_right ? node->h - candidate.h : candidate.h;
  node->missing_left = feature.kind != NUMERIC || candidate.has_missing;
  node->bin = feature.kind == NUMERIC ? (uint)candidate.last : 0;
}

bool can_split(global const Node* node, Settings settings) {
  return node->left == 0 && node->gain > 0 && node->gain >= settings.gamma;
}

// Of equal gains, the first.
uint most_gainful(global const Node* nodes, uint count, Settings settings) {
  ulong best = 0;
  for (uint id = LANE; id < count; id += LANES) {
    if (can_split(nodes + id, settings)) best = max(best, upsample(as_uint(nodes[id].gain), ~id));
  }
  best = stoker_sub_group_reduce_max(best);
  return best == 0 ? count : ~(uint)best;
}

// Adds every lane's amount to `total`, and gives what it was before this lane's.
uint claim(uint* total, uint amount) {
  const uint through = *total + stoker_sub_group_scan_inclusive_add(amount);
  *total = stoker_sub_group_shuffle(through, (uint)(LANES - 1));
  return through - amount;
}

void add_children(global Node* nodes, global Rule* rules, uint id, uint left_id, Feature feature,
                  int2 slots, int2 minus_slots, Settings settings, global const uint* largest) {
  const Node parent = nodes[id];
  Node left = new_node(parent.left_g, parent.left_h, parent.depth + 1, parent.lower, parent.upper);
  Node right = new_node(parent.g - left.g, parent.h - left.h, left.depth, left.lower, left.upper);
  make_leaf(&left, rules + left_id, settings, largest);
  make_leaf(&right, rules + left_id + 1, settings, largest);
  const float middle = (left.weight + right.weight) * 0.5f;
  if (feature.monotone > 0) left.upper = right.lower = middle;
  if (feature.monotone < 0) left.lower = right.upper = middle;
  left.slot = slots.x;
  right.slot = slots.y;
  left.minus_slot = minus_slots.x;
  right.minus_slot = minus_slots.y;
  nodes[left_id] = left;
  nodes[left_id + 1] = right;
  nodes[id].left = left_id;
  const Rule rule = {left_id, feature.column, parent.bin,
                     feature.columns | (parent.missing_left ? RULE_MISSING_LEFT : 0) |
                         (feature.kind == NUMERIC ? 0 : RULE_IS_SET)};
  rules[id] = rule;
}

// One sub-group takes in the last step's results, and plans the next. Nodes are numbered in the
// order of their splits, whatever the size of a step and the number of slots.
//
// `latest` is the plan of the step before this one: `plan` itself, or that of the other subtree.
// The step gets at least `least_slots`, so that the host can know where each step's slots lie.
kernel void choose(global Plan* plan, global const Plan* latest, uint part, uint least_slots,
                   global Node* nodes, global Rule* rules, global uint* sets, global Split* splits,
                   global Build* builds, global const Candidate* candidates,
                   global const long2* histograms, global const Feature* features,
                   global const uint* largest, Settings settings, Window last_window) {
  const Plan before = *latest;
  Plan last = *plan;
  if (part == START_RIGHT) {
    last.nodes = last.first_new = before.first_new;
    last.first_unseen = 2;
  }
  for (uint id = last.first_new + LANE; id < last.nodes; id += LANES) {
    Node node = nodes[id];
    const uint place = id - last.first_new;
    const Build side = {place / 2, place % 2, 0};
    const uint2 range = rows_of(side, splits);
    node.begin = range.x;
    node.end = range.y;
    if (id == 0) make_leaf(&node, rules, settings, largest);
    if (node.best != 0) {
      global const Candidate* own = candidates + place * (size_t)settings.features;
      node.gain = as_float((uint)(node.best >> 32));
      node.feature = ~(uint)node.best;
      adopt_best(&node, features[node.feature], own[node.feature]);
      note_set(nodes + id, sets + id * settings.set_words, own, histograms, features, largest,
               settings, last_window);
    }
    if (node.slot >= (int)settings.kept_slots) node.slot = -1;
    nodes[id] = node;
  }
  barrier(CLK_GLOBAL_MEM_FENCE);

  const uint from =
      settings.by_gain ? most_gainful(nodes, last.nodes, settings) : last.first_unseen;
  const uint to = min(from + (part == START_LEFT ? 1 : settings.most_splits), last.nodes);
  uint wanted_slots = 0;
  for (uint id = from + LANE; id < to; id += LANES) {
    if (can_split(nodes + id, settings) && nodes[id].depth + 1 < settings.max_depth)
      wanted_slots += nodes[id].slot < 0 ? 2 : 1;
  }
  const bool keeps =
      before.next_slot + stoker_sub_group_reduce_add(wanted_slots) <= settings.kept_slots;
  const uint first_slot = keeps ? before.next_slot : settings.kept_slots;
  const uint room = settings.max_leaves - (before.nodes + 1) / 2;
  barrier(CLK_GLOBAL_MEM_FENCE);

  uint split_count = 0, tiles = 0, build_count = 0;
  for (uint first = from; first < to; first += LANES) {
    const uint id = min(first + LANE, to - 1);
    const Node node = nodes[id];
    const bool wants = first + LANE < to && can_split(nodes + id, settings);
    const uint place = claim(&split_count, wants);
    const bool is_split = wants && place < room;
    const bool goes_on = is_split && node.depth + 1 < settings.max_depth;
    const uint tile_rows = LANES * MOVED_TOGETHER;
    const uint first_tile =
        claim(&tiles, goes_on ? (node.end - node.begin + tile_rows - 1) / tile_rows : 0);
    const uint build = claim(&build_count, goes_on ? (node.slot < 0 ? 2 : 1) : 0);
    if (!is_split) continue;

    const Split split = {0, id, node.begin, node.end, first_tile};
    splits[place] = split;
    int2 slots = (int2)(-1, -1), minus_slots = (int2)(-1, -1);
    if (goes_on) {
      // By the hessians, on which all ranks agree.
      const uint is_right = node.slot >= 0 && node.left_h > node.h - node.left_h;
      const int built = first_slot + build, other = node.slot < 0 ? built + 1 : node.slot;
      const Build smaller = {place, is_right, node.depth + 1}, larger = {place, 1, node.depth + 1};
      builds[build] = smaller;
      if (node.slot < 0) builds[build + 1] = larger;
      slots = is_right ? (int2)(other, built) : (int2)(built, other);
      if (node.slot >= 0) minus_slots = is_right ? (int2)(built, -1) : (int2)(-1, built);
    }
    add_children(nodes, rules, id, before.nodes + 2 * place, features[node.feature], slots,
                 minus_slots, settings, largest);
  }
  split_count = min(split_count, room);
  const Plan next = {before.nodes + 2 * split_count,
                     before.nodes,
                     settings.by_gain || part != WHOLE_TREE ? before.nodes : to,
                     split_count,
                     tiles,
                     build_count,
                     first_slot,
                     before.next_slot + (keeps ? max(build_count, least_slots) : 0)};
  if (LANE == 0) *plan = next;
}
