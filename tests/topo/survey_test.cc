#include "topo/survey.h"

#include <gtest/gtest.h>
#include <hwloc.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "base/error.h"
#include "topo/hardware.h"
#include "topo/locality.h"
#include "topo/network_devices.h"

namespace tutti::core {
namespace {

using Numbers = std::vector<int>;

Locality On(const std::string& machine, CpuList cpus = {0}, std::vector<CpuQuota> quotas = {}) {
  return {machine, "boot of " + machine, "1", {}, std::move(cpus), std::move(quotas)};
}

absl::StatusOr<Layout> Lay(const std::vector<Locality>& ranks, const std::string& topology = "",
                           const Numbers& node_map = {}) {
  Settings settings = DefaultSettings();
  settings.topology = topology;
  settings.node_map = node_map;
  std::vector<std::string> surveys;
  for (const Locality& rank : ranks) surveys.push_back(Encode(rank));
  return LayOut(settings, surveys);
}

Numbers Column(const absl::StatusOr<Layout>& layout, int32_t Place::* level) {
  Numbers column;
  for (const Place& place : layout.value().Places()) column.push_back(place.*level);
  return column;
}

std::vector<bool> Crowded(const absl::StatusOr<Layout>& layout) {
  std::vector<bool> crowded;
  for (int rank = 0; rank < layout.value().ranks(); ++rank) {
    crowded.push_back(layout->HostOf(rank).crowded);
  }
  return crowded;
}

std::string Write(const std::string& name, const std::string& text) {
  const std::filesystem::path path = testing::TempDir() + name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path) << text;
  return path;
}

TEST(Survey, TellsHostsApartByNameBootAndNetworkNamespace) {
  std::vector<Locality> ranks = {On("elm"), On("ash"), On("elm"), On("elm"), On("elm")};
  ranks[3].boot_id = "another";
  ranks[4].network_namespace = "2";
  EXPECT_EQ(Column(Lay(ranks), &Place::host), Numbers({0, 1, 0, 2, 3}));
  EXPECT_EQ(Lay(ranks)->HostNames(), std::vector<std::string>({"elm", "ash", "elm", "elm"}));
}

TEST(Survey, FindsTheCoresNearANetworkDevice) {
  Write("class/infiniband/mlx5_0/device/local_cpulist", "4-7,12-15\n");
  const std::string classes = testing::TempDir() + "class";
  EXPECT_TRUE(IsNearNetworkDevice({5, 13}, classes));
  EXPECT_FALSE(IsNearNetworkDevice({3, 4}, classes));
  EXPECT_FALSE(IsNearNetworkDevice({5}, classes + "/none"));
}

TEST(Survey, NodeMapSplitsHostsAndNeverJoinsThem) {
  const std::vector<Locality> ranks = {On("elm"), On("elm"), On("elm"), On("ash")};
  EXPECT_EQ(Column(Lay(ranks, "", {7, 0, 7, 7}), &Place::host), Numbers({0, 1, 0, 2}));
  EXPECT_EQ(FaultOf(Lay(ranks, "", {0, 1}).status()), Fault::kSetting);
}

TEST(Survey, LaysEachHostsRanksOnPretendHardwareInOrder) {
  const char* synthetic = "package:2 numa:1 l3:2 core:1 pu:1";
  const std::string xml = Write("machine.xml", "");
  hwloc_topology_t topology = nullptr;
  ASSERT_EQ(hwloc_topology_init(&topology), 0);
  ASSERT_EQ(hwloc_topology_set_synthetic(topology, synthetic), 0);
  ASSERT_EQ(hwloc_topology_load(topology), 0);
  ASSERT_EQ(hwloc_topology_export_xml(topology, xml.c_str(), 0), 0);
  hwloc_topology_destroy(topology);

  for (const std::string& description : {std::string(synthetic), xml}) {
    const auto layout = Lay(std::vector(6, On("elm")), description, {0, 1, 0, 0, 0, 0});
    EXPECT_EQ(Column(layout, &Place::cache), Numbers({0, 0, 1, 2, 3, 0}));
    EXPECT_EQ(Column(layout, &Place::numa), Numbers({0, 0, 0, 1, 1, 0}));
    EXPECT_EQ(Column(layout, &Place::package), Numbers({0, 0, 0, 1, 1, 0}));
  }
}

TEST(Survey, NamesTheFaultInAPretendTopology) {
  const std::string huge = Write("huge.xml", "");
  std::filesystem::resize_file(huge, 17 << 20);
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"sockets galore", "synthetic string"},
      {"package:0 pu:1", "synthetic string"},
      {"package:999 core:999 pu:999", "limit"},
      {"absent.xml", "cannot read"},
      {testing::TempDir(), "regular file"},
      {Write("empty.xml", ""), "not an hwloc XML file"},
      {Write("text.xml", "<list/>"), "not an hwloc XML file"},
      {huge, "16 MiB"}};
  for (const auto& [description, cause] : cases) {
    const absl::Status status = Lay({On("elm")}, description).status();
    EXPECT_EQ(FaultOf(status), Fault::kSetting) << description;
    EXPECT_NE(MessageOf(status).find(cause), std::string::npos) << status;
  }
}

TEST(Survey, ABindingIsSpreadOverWhatItDoesNotFitInto) {
  const Hardware hardware = Hardware::Pretend("[numa] package:2 [numa] l3:2 core:1 pu:2").value();
  const CpuMap map = CpuMap::Decode(hardware.Map().Encode());
  const Place place = map.PlaceOf({5, 6});
  EXPECT_EQ(place.package, 1);
  EXPECT_EQ(place.numa, map.PlaceOf({4}).numa);
  EXPECT_NE(place.numa, map.PlaceOf({0}).numa);
  EXPECT_EQ(place.cache, Place::kSpread);
  EXPECT_EQ(map.PlaceOf({3, 4}).numa, Place::kSpread);
  EXPECT_EQ(hardware.CoresAmong({1, 4, 5}), std::vector<CpuList>({{1}, {4, 5}}));
}

TEST(Survey, PlacesEachRankOnWhatTheFirstOfItsHostFound) {
  const auto found = [](const char* machine) { return Hardware::Pretend(machine)->Map().Encode(); };
  const std::vector surveys = {Encode(On("elm", {3})), Encode(On("ash", {3})),
                               Encode(On("ash", {1})), Encode(On("elm", {1}))};
  const std::vector<std::string> hardware = {found("l3:2 core:2 pu:1"), found("l3:4 core:1 pu:1"),
                                             "", ""};
  EXPECT_EQ(Column(LayOut(DefaultSettings(), surveys, hardware), &Place::cache),
            Numbers({1, 3, 1, 0}));
}

TEST(Survey, RefusesCutOrDamagedSurveys) {
  const std::string whole = Encode(On("elm", {0, 1, 2, 11}, {{1, 2}}));
  std::vector<std::string> damaged = {whole + "x", Encode(On("elm", {kMaxCpus})),
                                      Encode(On("elm", {})), Encode(On("elm", {3, 1}))};
  for (size_t length = 0; length < whole.size(); ++length)
    damaged.push_back(whole.substr(0, length));
  for (const std::string& survey : damaged) {
    EXPECT_EQ(FaultOf(LayOut(DefaultSettings(), {&survey, 1}).status()), Fault::kMismatch);
  }
}

TEST(Survey, AMachineIsCrowdedIfItsRanksCannotEachHaveACpu) {
  EXPECT_EQ(Crowded(Lay({On("elm", {0, 1}), On("elm", {1, 2}), On("elm", {0})})),
            std::vector(3, false));
  EXPECT_EQ(Crowded(Lay({On("elm", {0}), On("elm", {0}), On("elm", {1, 2, 3}), On("ash", {0})})),
            std::vector({true, true, true, false}));
  EXPECT_EQ(Crowded(Lay({On("elm"), On("elm")}, "core:8 pu:1", {0, 1})), std::vector(2, true));
}

TEST(Survey, AnImaginedMachineIsCrowdedByItsOwnCpusAlone) {
  const int ranks = static_cast<int>(AllowedCpus()->size()) + 1;
  Settings settings = DefaultSettings();
  settings.topology = "core:" + std::to_string(ranks) + " pu:1";
  EXPECT_EQ(Crowded(LayOutLocally(settings, ranks)), std::vector(ranks, false));
  EXPECT_EQ(Crowded(LayOutLocally(settings, ranks + 1)), std::vector(ranks + 1, true));
  settings.topology = "core:2 pu:1";
  settings.node_map = {0, 0, 0, 1, 1};
  EXPECT_EQ(Crowded(LayOutLocally(settings, 5)), std::vector({true, true, true, false, false}));
  settings.topology = "";
  settings.node_map.resize(ranks + 5);
  EXPECT_EQ(Crowded(LayOutLocally(settings, ranks + 5)), std::vector(ranks + 5, false));
}

TEST(Survey, AMachineIsCrowdedIfAQuotaIsBelowItsRanks) {
  EXPECT_EQ(Crowded(Lay({On("elm", {0}, {{7, 1}}), On("elm", {1}, {{8, 1}})})),
            std::vector(2, false));
  EXPECT_EQ(Crowded(Lay({On("elm", {0}, {{7, 1}}), On("elm", {1}, {{7, 1}}), On("elm", {2})})),
            std::vector(3, true));
}

TEST(Survey, ReadsTheQuotasOfBothCgroupVersionsAndOfAncestors) {
  const std::string root = testing::TempDir();
  Write("process/cgroup", "3:cpuset:/x\n2:cpu,cpuacct:/box/job\n0::/a/b/c\n");
  const std::string version2 = "31 1 0:2 / " + root + "v2 rw shared:1 - cgroup2 none rw\n";
  Write("process/mountinfo",
        "30 1 0:1 /box " + root + "v1 rw - cgroup none rw,cpu,cpuacct\n" + version2 + version2);
  Write("v1/cpu.cfs_quota_us", "-1\n");
  Write("v1/cpu.cfs_period_us", "100000\n");
  Write("v1/job/cpu.cfs_quota_us", "300000\n");
  Write("v1/job/cpu.cfs_period_us", "100000\n");
  Write("v2/a/cpu.max", "250000 100000\n");
  Write("v2/a/b/cpu.max", "max 100000\n");
  Write("v2/a/b/c/cpu.max", "50000 100000\n");
  std::vector<uint64_t> cpus;
  for (const CpuQuota& quota : ReadCpuQuotas(root + "process")) cpus.push_back(quota.cpus);
  EXPECT_EQ(cpus, std::vector<uint64_t>({3, 2, 0}));
}

TEST(Survey, BoundRanksFindTheLayoutThatIsPredictedForThem) {
  const Settings settings = DefaultSettings();
  const int cpus = static_cast<int>(AllowedCpus()->size());
  for (const int ranks : {1, 2, cpus + 1}) {
    const std::vector<CpuList> bindings = LocalBindings(ranks).value();
    std::vector<std::string> surveys;
    for (const CpuList& binding : bindings) {
      std::thread([&] {
        ASSERT_TRUE(BindTo(binding).ok());
        EXPECT_EQ(AllowedCpus().value(), binding);
        surveys.push_back(SurveySelf(settings).value());
      }).join();
    }
    const auto found = LayOut(settings, surveys, std::vector(ranks, SurveyHardware().value()));
    const auto predicted = LayOutLocally(settings, ranks);
    EXPECT_EQ(Column(found, &Place::host), Numbers(ranks, 0));
    EXPECT_EQ(Column(found, &Place::cache), Column(predicted, &Place::cache));
    EXPECT_EQ(found->HostOf(0).crowded, predicted->HostOf(0).crowded);
    EXPECT_TRUE(ranks <= cpus || found->HostOf(0).crowded);
  }
  EXPECT_EQ(FaultOf(LocalBindings(0).status()), Fault::kArgument);
}

}  // namespace
}  // namespace tutti::core
