// A kernel defined with SELF_TEST runs as one item, and reports the lines whose CHECK failed.
// `zero` is 0, but the compiler cannot know that.

#define SELF_TEST(name) kernel void name(global int* report, int zero)

// report[0] counts the checks and report[1] the failures, whose lines follow.
#define CHECK(...)                                                            \
  do {                                                                        \
    ++report[0];                                                              \
    if (!(__VA_ARGS__) && report[1] < 60) report[2 + report[1]++] = __LINE__; \
  } while (0)

#define SAME(a, ...) CHECK(all((a) == (__VA_ARGS__)))
#define NEAR(a, b) CHECK(fabs((a) - (b)) <= 1e-5f * fabs((float)(b)))
