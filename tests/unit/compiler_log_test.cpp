#include <gtest/gtest.h>

#include "backend/opencl/log.hpp"

namespace {

TEST(CompilerLog, FollowsLineDirectives) {
  const std::string text =
      "prologue\n#line 10 \"my \\\"a\\\".cl\"\nten\neleven\n#line 3 \"b.h\"\nthree\n";
  EXPECT_EQ(stoker::backend::opencl::follow_line_directives(
                "<kernel>:1:2: a\n<kernel>:4:7: b\n<kernel>:6:1: <kernel>: c", text),
            "stoker:1:2: a\nmy \"a\".cl:11:7: b\nb.h:3:1: <kernel>: c");
}

}  // namespace
