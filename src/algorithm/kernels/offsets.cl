// Segments that are given by offsets: segment s runs from offsets[s] up to offsets[s + 1].

// How many of the `count` offsets lie before `position`.
INLINE ulong offsets_before(global const OFFSET* offsets, ulong count, ulong position) {
  ulong low = 0;
  while (low < count) {
    const ulong middle = low + (count - low) / 2;
    if ((ulong)offsets[middle] < position) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}
