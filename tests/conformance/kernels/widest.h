// The widest floating type that the device has.
#pragma once

#ifdef cl_khr_fp64
typedef double widest;
#else
typedef float widest;
#endif
