// How the rows of a step's histograms are shared out.

typedef struct {
  uint build, depth, begin, end;
  bool is_whole_build;
} Tile;

// Cuts the step's rows into about `parts` tiles, and one more for each build at most. A tile past
// the last is empty. Only the device knows the sizes, so every sub-group works this out.
Tile find_tile(uint tile, uint parts, global const Plan* plan, global const Build* builds,
               global const Split* splits) {
  const uint count = plan->builds;
  uint total = 0;
  for (uint at = LANE; at < count; at += LANES) {
    const uint2 range = rows_of(builds[at], splits);
    total += range.y - range.x;
  }
  total = stoker_sub_group_reduce_add(total);
  // A tile of dense rows ends by adding up a whole histogram. So those under FULL_TILE rows are
  // only as many as a GPU runs at once, which is half of the parts.
  const uint at_once = max(parts / 2, 1u), few = at_once - min(count, at_once / 2);
  const uint span =
      max(max(total / parts + 1, min(total / few + 1, (uint)FULL_TILE)), (uint)LEAST_TILE);
  Tile found = {0, 0, 0, 0, false};
  for (uint first = 0; first < count; first += LANES) {
    const uint2 range =
        first + LANE < count ? rows_of(builds[first + LANE], splits) : (uint2)(0, 0);
    const uint own = (range.y - range.x + span - 1) / span;
    const uint through = stoker_sub_group_scan_inclusive_add(own);
    const uint lane = stoker_sub_group_reduce_add((uint)(through <= tile));
    if (lane == LANES) {
      tile -= stoker_sub_group_shuffle(through, (uint)(LANES - 1));
      continue;
    }
    found.build = first + lane;
    found.depth = builds[found.build].depth;
    found.begin = stoker_sub_group_shuffle(range.x + (tile - (through - own)) * span, lane);
    found.end = min(found.begin + span, stoker_sub_group_shuffle(range.y, lane));
    found.is_whole_build = stoker_sub_group_shuffle(own, lane) == 1;
    break;
  }
  return found;
}
