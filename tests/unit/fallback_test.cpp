#include "base/fallback.hpp"

#include <gtest/gtest.h>

#include "expect_error.hpp"
#include "scoped_setting.hpp"
#include "stoker/error.hpp"

namespace stoker {
namespace {

TEST(Fallbacks, EachTopicIsReportedOnce) {
  testing::internal::CaptureStderr();
  {
    const ScopedSetting quiet("STOKER_FALLBACK", "quiet");
    report_fallback("test of one topic", "unheard");
  }
  const ScopedSetting usual("STOKER_FALLBACK", "");
  report_fallback("test of one topic", "first {}");
  report_fallback("test of one topic", "second");
  report_fallback("test of another topic", "third");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "stoker: first {}\nstoker: third\n");
}

TEST(Fallbacks, CanBeMadeErrors) {
  const ScopedSetting strict("STOKER_FALLBACK", "error");
  const auto fall_back = [] { report_fallback("test of errors", "the slow way"); };
  EXPECT_TRUE(throws<Error>(fall_back, {"the slow way", "STOKER_FALLBACK"}));
  EXPECT_TRUE(throws<Error>(fall_back, {"the slow way"}));
}

TEST(Fallbacks, OneInTheBackgroundIsRaisedLaterAndOnce) {
  const ScopedSetting strict("STOKER_FALLBACK", "error");
  testing::internal::CaptureStderr();
  note_fallback("test of the background", "the slow way");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "stoker: the slow way\n");
  EXPECT_TRUE(throws<Error>(raise_noted_fallback, {"the slow way"}));
  EXPECT_NO_THROW(raise_noted_fallback());
}

TEST(Fallbacks, AnUnknownSettingIsRefused) {
  const ScopedSetting mistyped("STOKER_FALLBACK", "errors");
  EXPECT_TRUE(throws<InvalidArgument>(on_fallback, {"warn, error or quiet"}));
}

}  // namespace
}  // namespace stoker
