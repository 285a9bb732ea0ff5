// Reads `runs` runs of 16 KiB, in a circle, for as long as the range lasts. Groups start in
// order, so a run is read again only after all the others.
#define READS (1024 / GROUP)

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void read_around(global const uint4* data,
                                                                           uint runs,
                                                                           global uint* wrong) {
  data += (size_t)((uint)get_group_id(0) % runs) * (GROUP * READS) + get_local_id(0);
  uint4 sum = 0;
  for (uint at = 0; at < READS; at += 4) {
    sum += (data[at * GROUP] + data[(at + 1) * GROUP]) +
           (data[(at + 2) * GROUP] + data[(at + 3) * GROUP]);
  }
  // The data is all ones, so only a wrong read is ever written.
  if (any(sum != READS)) wrong[0] = 1;
}
