#include "bootstrap/introduction.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "topo/survey.h"

namespace tutti::core {
namespace {

// Rank 0 of a job on one host, with the introductions of the other ranks.
class FirstRank final : public OutOfBand {
 public:
  explicit FirstRank(std::vector<std::string> others) : others_(std::move(others)) {}

  int rank() const override { return 0; }
  int size() const override { return 1 + static_cast<int>(others_.size()); }

  absl::StatusOr<std::string> Exchange(const std::string& mine, Summarize summarize,
                                       bool /*reads*/) override {
    std::vector<std::string> parts = {mine};
    for (std::string& part : others_) parts.push_back(EncodeOutcome(std::exchange(part, "")));
    return summarize(parts);
  }

 private:
  std::vector<std::string> others_;
};

std::string IntroductionWith(const Settings& settings) {
  return Introduce(settings, {}, SurveySelf(settings).value(), "", {});
}

absl::Status Meet(std::vector<std::string> others, const Settings& settings = DefaultSettings()) {
  FirstRank job(std::move(others));
  return MeetRanks(job, settings, IntroductionWith(settings)).status();
}

TEST(Introduction, OfAnotherProtocolVersionIsRefused) {
  const std::string ours = IntroductionWith(DefaultSettings());
  EXPECT_TRUE(Meet({ours}).ok());
  std::string newer = ours;
  ++newer[0];
  for (const std::string& theirs : {newer, ours.substr(0, 20), std::string()}) {
    const absl::Status status = Meet({ours, theirs});
    EXPECT_EQ(FaultOf(status), Fault::kSystem);
    EXPECT_TRUE(MessageOf(status).starts_with("ranks 0 and 2 run different releases")) << status;
  }
}

TEST(Introduction, ADisagreementIsTheSitesUnlessAUserGaveTheSetting) {
  using enum Origin;
  const auto with = [](double seconds, Origin origin) {
    Settings settings = DefaultSettings();
    settings.watchdog_seconds = seconds;
    settings.origins = {{"TUTTI_WATCHDOG", origin}, {"TUTTI_STATS", kUser}};
    return settings;
  };
  for (const Origin first : {kBuiltIn, kSite, kUser}) {
    for (const Origin other : {kSite, kUser}) {
      EXPECT_EQ(FaultOf(Meet({IntroductionWith(with(1, other))}, with(300, first))),
                first == kUser || other == kUser ? Fault::kSetting : Fault::kSite);
    }
  }
}

}  // namespace
}  // namespace tutti::core
