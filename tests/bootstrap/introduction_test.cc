#include "bootstrap/introduction.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "topo/survey.h"

namespace tutti::core {
namespace {

TEST(Introduction, OfAnotherProtocolVersionIsRefused) {
  const Settings settings = DefaultSettings();
  const std::string ours = Introduce(settings, {}, SurveySelf(settings).value(), "", {});
  EXPECT_TRUE(SumUpIntroductions(settings, std::vector{ours, ours}).ok());
  std::string newer = ours;
  ++newer[0];
  for (const std::string& theirs : {newer, ours.substr(0, 20), std::string()}) {
    const absl::Status status =
        SumUpIntroductions(settings, std::vector{ours, ours, theirs}).status();
    EXPECT_EQ(FaultOf(status), Fault::kSetting);
    EXPECT_TRUE(MessageOf(status).starts_with("ranks 0 and 2 run different releases")) << status;
  }
}

}  // namespace
}  // namespace tutti::core
