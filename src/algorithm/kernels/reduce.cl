// Reduces stretches of elements. Each stretch is the task of one team: some lanes of a sub-group,
// or one item in the serial shape. A long segment is cut into tiles, whose partial results a later
// launch reduces in the same way. In the wide shape, a group can first join its own tiles' results.

// The steps, as in reduce.cpp.
enum { ROWS, ROWS_OF_PARTIALS, TILES_OF_LONG_SEGMENTS, SEGMENTS };

typedef struct {
  ulong start;
  ulong size;
  ulong origin;  // where its segment starts; positions count from there
  ulong slot;    // where its result goes
  bool reads_partials;
  bool is_final;
  bool is_idle;
} Task;

// A row's tiles are padded with empty ones to a multiple of `joined`, and so many share a slot.
INLINE Task row_task(ulong index, ulong length, uint tile, uint joined, bool reads_partials) {
  const ulong span = (ulong)tile * joined;
  const ulong slots = length <= span ? 1 : (length + span - 1) / span;
  const ulong slot = index >> popcount(joined - 1);
  const ulong row = slots == 1 ? slot : slot / slots;
  const ulong first = min((index - row * slots * joined) * tile, length);
  const ulong origin = row * length;
  return (Task){
      origin + first, size_from(first, length, tile), origin, slot, reads_partials, slots == 1,
      false};
}

#ifdef OFFSET

// A segment is long if it has more than a tile. Its tiles count from its own start, and their
// partial results lie side by side from this slot, which leaves room before the next long one.
INLINE ulong first_slot(ulong start, uint tile) { return start / tile * 2; }

// The host does not know where the long segments are. But in each window of one tile's size, at
// most two of their tiles begin: one of the segment that holds the window's first element, and one
// of the segment that holds its last. So there are two tasks for each window.
INLINE Task long_segment_task(ulong index, global const OFFSET* offsets, ulong segments,
                              ulong count, uint tile) {
  const Task idle = {.is_idle = true};
  const ulong window = index / 2 * tile;
  const bool holds_last = index % 2 == 1;
  const ulong after = offsets_before(offsets, segments + 1, window + (holds_last ? tile : 1));
  if (after == 0 || after > segments) return idle;
  const ulong start = offsets[after - 1];
  const ulong end = offsets[after];
  if (end > count || start > end || end - start <= tile || holds_last != (start > window))
    return idle;
  const ulong earlier_tiles = holds_last ? 0 : (window - start + tile - 1) / tile;
  const ulong first = start + earlier_tiles * tile;
  if (first >= end) return idle;
  return (Task){first, size_from(first, end, tile), start, first_slot(start, tile) + earlier_tiles};
}

INLINE Task segment_task(ulong index, global const OFFSET* offsets, ulong count, uint tile,
                         global uint* fault) {
  const ulong start = offsets[index];
  const ulong end = offsets[index + 1];
  if (end > count || start > end) {
    *fault = 1;
    return (Task){.slot = index, .is_final = true};
  }
  if (end - start <= tile) return (Task){start, end - start, start, index, false, true};
  return (Task){first_slot(start, tile), (end - start + tile - 1) / tile, 0, index, true, true};
}

#endif

#if WIDE

// An item's runs of the elements, or of the partial results, each combined into one value.
INLINE void combine_runs(const Operands* in, global const Value* partials, const Task* task,
                         Runs runs, Value totals[LOADS]) {
  Value values[LOADS][RUN];
  if (task->reads_partials) {
    UNROLL for (uint load = 0; load < LOADS; ++load) {
      UNROLL for (uint k = 0; k < RUN; ++k) {
        values[load][k] = (partials + runs.start)[min(offset_of(runs, load, k), runs.size - 1)];
      }
    }
  } else {
    Result results[LOADS][RUN];
    evaluate_runs(in, runs, results);
    UNROLL for (uint load = 0; load < LOADS; ++load) {
      UNROLL for (uint k = 0; k < RUN; ++k) {
        values[load][k] =
            value_of(results[load][k], runs.start - task->origin + offset_of(runs, load, k));
      }
    }
  }
  UNROLL for (uint load = 0; load < LOADS; ++load) {
    UNROLL for (uint k = 0; k < RUN; ++k) {
      if (!exists(runs, load, k)) values[load][k] = identity();
    }
    COMBINE_UNROLLED(values[load], RUN)
    totals[load] = values[load][0];
  }
}

// Only the team's first lane gets the result. The teams of a sub-group shuffle together, so each
// goes on until the one with the longest task is done.
INLINE Value perform(const Operands* in, global const Value* partials, const Task* task,
                     uint team) {
  const uint lane = stoker_sub_group_lane();
  const uint round_size = team * LOADS * RUN;
  Stack stack;
  stack.depth = 0;
  Value rest = identity();
  ulong done = 0;
  for (ulong round = 0; stoker_sub_group_any(done < task->size); ++round, done += round_size) {
    Value totals[LOADS];
    UNROLL for (uint load = 0; load < LOADS; ++load) totals[load] = identity();
    if (done < task->size) {
      const Runs runs = {task->start + done, size_from(done, task->size, round_size),
                         (lane & (team - 1)) * RUN, team * RUN};
      combine_runs(in, partials, task, runs, totals);
    }
    UNROLL for (uint distance = 1; distance < LANES; distance *= 2) {
      if (distance >= team) break;
      UNROLL for (uint load = 0; load < LOADS; ++load) {
        totals[load] = combine(totals[load], shuffle_value(totals[load], lane ^ distance));
      }
    }
    COMBINE_UNROLLED(totals, LOADS)
    if (done + round_size < task->size) {
      push(&stack, totals[0], round);
    } else if (done < task->size) {
      rest = totals[0];
    }
  }
  return fold(&stack, rest);
}

// Combines the results of the group's sub-groups. Every item calls it.
INLINE Value join_tiles(Value own, local Value* totals) {
  if (stoker_sub_group_lane() == 0) totals[stoker_sub_group_id()] = own;
  barrier(CLK_LOCAL_MEM_FENCE);
  Value values[SUB_GROUPS];
  UNROLL for (uint k = 0; k < SUB_GROUPS; ++k) values[k] = totals[k];
  COMBINE_UNROLLED(values, SUB_GROUPS)
  return values[0];
}

#else

#define BLOCK 64

INLINE Value perform(const Operands* in, global const Value* partials, const Task* task,
                     uint team) {
  Stack stack;
  stack.depth = 0;
  const ulong position = task->start - task->origin;
  ulong done = 0;
  if (task->reads_partials) {
    for (; done < task->size; ++done) push(&stack, partials[task->start + done], done);
    return fold(&stack, identity());
  }
#if ORDER_IS_FREE
  Value total = identity();
  for (; done < task->size; ++done)
    total = combine(total, value_of(evaluate_at(in, task->start + done, 0), position + done));
  return total;
#else
  for (; done + BLOCK <= task->size; done += BLOCK) {
    Value block[BLOCK];
    UNROLL for (uint k = 0; k < BLOCK; ++k) {
      block[k] = value_of(evaluate_at(in, task->start + done, k), position + done + k);
    }
    COMBINE_UNROLLED(block, BLOCK)
    push(&stack, block[0], done / BLOCK);
  }
  Value rest[BLOCK];
  const uint rest_size = task->size - done;
  for (uint k = 0; k < rest_size; ++k)
    rest[k] = value_of(evaluate_at(in, task->start + done, k), position + done + k);
  return fold(&stack, rest_size == 0 ? identity() : combine_all(rest, rest_size));
#endif
}

#endif

// `length` is that of a row, or for segments that of the whole input. A team has 1 << `team_bits`
// lanes. `joined` is 1, or else SUB_GROUPS, and a team is then a whole sub-group.
KERNEL void reduce(OPERAND_PARAMETERS, global OUTPUT* out, global const Value* earlier_partials,
                   global Value* partials, uint step, ulong tasks, ulong length, uint tile,
                   uint team_bits, uint tasks_per_team, uint joined
#ifdef OFFSET
                   ,
                   global const OFFSET* offsets, ulong segments, global uint* offsets_fault
#endif
) {
  const Operands in = OPERANDS;
  const uint team = 1 << team_bits;
#if WIDE
  local Value tile_totals[SUB_GROUPS];
  const ulong item =
      get_group_id(0) * GROUP + stoker_sub_group_id() * LANES + stoker_sub_group_lane();
#else
  const ulong item = get_global_id(0);
#endif
  for (uint turn = 0; turn < (WIDE ? 1 : tasks_per_team); ++turn) {
    const ulong index = WIDE ? item >> team_bits : item * tasks_per_team + turn;
    Task task = {.is_idle = true};
    if (index < tasks) {
#ifdef OFFSET
      task = step == SEGMENTS ? segment_task(index, offsets, length, tile, offsets_fault)
                              : long_segment_task(index, offsets, segments, length, tile);
#else
      task = row_task(index, length, tile, joined, step == ROWS_OF_PARTIALS);
#endif
    }
    Value total = perform(&in, earlier_partials, &task, team);
#if WIDE
    if (joined != 1) total = join_tiles(total, tile_totals);
#endif
    if (task.is_idle || (item & (team * joined - 1)) != 0) continue;
    if (task.is_final) {
      out[task.slot] = output_of(total);
    } else {
      partials[task.slot] = total;
    }
  }
}
