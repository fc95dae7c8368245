#include <cstdio>
#include <cstdlib>

#include "base/settings.h"
#include "comm/bootstrap/local_job.h"
#include "tools/subcommand.h"
#include "topo/draw.h"
#include "topo/hardware.h"
#include "topo/survey.h"

namespace tutti::core {
namespace {

// As many as the node map names, or else as fill the pretend or the real host.
absl::StatusOr<int> DefaultRanks(const Settings& settings) {
  if (!settings.node_map.empty()) return std::ssize(settings.node_map);
  if (!settings.topology.empty()) {
    const absl::StatusOr<Hardware> pretend = Hardware::Pretend(settings.topology);
    if (!pretend.ok()) return pretend.status();
    return std::ssize(pretend->PlacesOfCpus());
  }
  const absl::StatusOr<Hardware> hardware = Hardware::OfThisMachine();
  if (!hardware.ok()) return hardware.status();
  const absl::StatusOr<CpuList> allowed = AllowedCpus();
  if (!allowed.ok()) return allowed.status();
  return std::ssize(hardware->CoresAmong(*allowed));
}

int Main(CommandLine& line) {
  std::optional<int> given_ranks;
  line.AddNumber({"-n,--ranks", "N", "How many ranks to place; by default one a core."},
                 given_ranks, 1, kMostLocalRanks);
  if (const std::optional<int> status = line.Parse()) return *status;

  const absl::StatusOr<Settings> settings = ParseSettings(TuttiEnvironment());
  if (!settings.ok()) return Fail(settings.status());
  const absl::StatusOr<int> ranks = given_ranks ? *given_ranks : DefaultRanks(*settings);
  if (!ranks.ok()) return Fail(ranks.status());
  const absl::StatusOr<Layout> layout = LayOutLocally(*settings, *ranks);
  if (!layout.ok()) return Fail(layout.status());

  const Tree tree(layout->places, Hierarchy::kAll);
  std::fputs(DrawTree(tree, layout->places, layout->host_names).c_str(), stdout);
  return EXIT_SUCCESS;
}

}  // namespace

extern const Subcommand kTopo = {
    .name = "topo",
    .summary = "Draw the groups that the ranks of `tutti run` would form.",
    .examples =
        "  tutti topo\n"
        "  TUTTI_TOPOLOGY='package:2 numa:2 core:2 pu:1' tutti topo -n 7\n"
        "  TUTTI_NODE_MAP=0,1,1,0 tutti topo",
    .main = Main,
};

}  // namespace tutti::core
