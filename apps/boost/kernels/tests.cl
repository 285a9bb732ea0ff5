// Which way a finished model's node sends a raw value.

uint4 test_at(global const Test* tests, uint at) { return *(global const uint4*)(tests + at); }

uint child_of(uint4 test, global const uint* sets, float x) {
  bool is_right = !(x < as_float(test.z));
  if ((test.w & TEST_IS_SET) != 0) {
    const bool fits = x >= 0 && x < 32.0f * sets[test.z];
    is_right = fits && (sets[test.z + 1 + (uint)x / 32] >> (uint)x % 32 & 1) != 0;
  }
  if (x != x) is_right = (test.w & TEST_MISSING_LEFT) == 0;
  return test.x + is_right;
}
