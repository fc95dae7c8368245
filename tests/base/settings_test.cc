#include "base/settings.h"

#include <fstream>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/site_file.h"
#include "gtest/gtest.h"

namespace tutti::core {
namespace {

using Strings = std::vector<std::string>;

TEST(Settings, EveryDefaultPrintsAsTheTableGivesIt) {
  const Settings defaults = DefaultSettings();
  for (const SettingSpec& spec : SettingSpecs()) EXPECT_EQ(spec.print(defaults), spec.default_text);
}

TEST(Settings, TakeTheUsualSpellings) {
  const Settings settings =
      ParseSettings(Strings{"TUTTI_SINGLE_COPY= OFF ", "TUTTI_REPRODUCIBLE=1", "TUTTI_RDMA=On",
                            "TUTTI_NODE_MAP=0, 1,1", "TUTTI_WATCHDOG=0.5", "TUTTI_PROGRESS_CPU=3",
                            "TUTTI_PROGRESS_THREAD=", "TUTTI_TUNING=a=b.toml",
                            "TUTTI_PROGRAMS= a, b* /c,"})
          .value();
  EXPECT_FALSE(settings.single_copy);
  EXPECT_TRUE(settings.reproducible);
  EXPECT_EQ(settings.rdma, Toggle::kOn);
  EXPECT_EQ(settings.node_map, (std::vector{0, 1, 1}));
  EXPECT_EQ(settings.watchdog_seconds, 0.5);
  EXPECT_EQ(settings.progress_cpu, 3);
  EXPECT_TRUE(settings.progress_thread);
  EXPECT_EQ(settings.tuning, "a=b.toml");
  EXPECT_EQ(settings.programs, (Strings{"a", "b*", "/c"}));
}

TEST(Settings, ABadValueIsNamedWithWhatIsAllowed) {
  for (const std::string variable :
       {"TUTTI_CHECK=2", "TUTTI_RDMA=fast", "TUTTI_NODE_MAP=0,,1", "TUTTI_NODE_MAP=0,-1",
        "TUTTI_WATCHDOG=-1", "TUTTI_WATCHDOG=nan", "TUTTI_WATCHDOG=1e99",
        "TUTTI_PROGRESS_CPU=99999999999"}) {
    const absl::Status status = ParseSettings({&variable, 1}).status();
    EXPECT_EQ(FaultOf(status), Fault::kSetting) << variable;
    EXPECT_TRUE(MessageOf(status).starts_with(variable + " is not valid; give ")) << status;
  }
}

TEST(Settings, OnlyUnknownVariablesOfOursGetAWarning) {
  const Strings warnings =
      UnknownSettingWarnings(Strings{"TUTTI_STATS=1", "TUTTI_STAT=1", "HOME=/"});
  ASSERT_EQ(warnings.size(), 1U);
  EXPECT_TRUE(warnings[0].starts_with("warning: TUTTI_STAT is no setting"));
}

SiteFile ReadAsSiteFile(const std::string& text) {
  const std::string path = testing::TempDir() + "site";
  std::ofstream(path) << text;
  return ReadSiteFile(path);
}

TEST(SiteFile, MeansTheSameHoweverItIsSaved) {
  for (const char* text : {"TUTTI_WATCHDOG=60\nTUTTI_TUNING=/a b#c\n",
                           "\xef\xbb\xbf# Ours\r\n\r\n export TUTTI_WATCHDOG = 60  # A "
                           "minute\r\nTUTTI_TUNING=\"/a b#c\"",
                           "# Ours\rTUTTI_WATCHDOG=60\rTUTTI_TUNING=/a b#c\r",
                           "tutti_watchdog='60'\t\n\tTUTTI_TUNING= '/a b#c' # Rules\n\n"}) {
    EXPECT_EQ(ReadAsSiteFile(text).assignments,
              (Strings{"TUTTI_WATCHDOG=60", "TUTTI_TUNING=/a b#c"}));
  }
}

TEST(SiteFile, NamesTheLineOfAFault) {
  using namespace std::string_literals;
  const std::pair<std::string, const char*> cases[] = {
      {"\nTUTTI_CHECK=maybe", "site:2: TUTTI_CHECK=maybe is not valid"},
      {"#\r\n#\rTUTTI_CHECK=maybe", "site:3: "},
      {"TUTTI_CHECK on", "site:1: expected"},
      {"\xff\xfeT\0U\0=\0"s, "UTF-8"},
      {"TUTTI_TRACE='a", "not closed"},
      {"TUTTI_TRACE=$HOME", "not expanded"}};
  for (const auto& [text, message] : cases)
    EXPECT_NE(ReadAsSiteFile(text).faults.at(0).find(message), text.npos) << message;
  const SiteFile file = ReadAsSiteFile("TUTTI_CHEK=on\nnonsense\nTUTTI_RDMA=2\nTUTTI_QUIET=on");
  EXPECT_NE(file.warnings.at(0).find("site:1: warning: TUTTI_CHEK"), std::string::npos);
  EXPECT_EQ(file.faults.size(), 2);
  EXPECT_EQ(file.assignments.back(), "TUTTI_QUIET=on");
}

TEST(Settings, ALaterValueWinsAndAnEmptyOneRestoresTheDefault) {
  const Settings settings = ParseSettings(Strings{"TUTTI_WATCHDOG=1", "TUTTI_TUNING=a",
                                                  "TUTTI_WATCHDOG=2", "TUTTI_TUNING="})
                                .value();
  EXPECT_EQ(std::tuple(settings.watchdog_seconds, settings.tuning), std::tuple(2, ""));
}

}  // namespace
}  // namespace tutti::core
