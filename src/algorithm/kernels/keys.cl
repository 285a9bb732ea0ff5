// A key is handled as its bits, the unsigned type KEY. So it comes through unchanged, and a device
// needs no arithmetic of its true type. keys.hpp describes ORDERED.
INLINE KEY ordered(KEY x) { return ORDERED; }
