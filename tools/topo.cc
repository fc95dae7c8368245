#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/error.h"
#include "base/site_file.h"
#include "bootstrap/introduction.h"
#include "bootstrap/launcher.h"
#include "bootstrap/local_job.h"
#include "coll/ml/plan/team.h"
#include "coll/ml/tuning/rule_file.h"
#include "coll/ml/tuning/selection.h"
#include "coll/ml/tuning/shadows.h"
#include "coll/ml/tuning/spelling.h"
#include "tools/default_ranks.h"
#include "tools/subcommand.h"
#include "topo/draw.h"
#include "topo/survey.h"

namespace tutti::core {
namespace {

// Each part of the choice, with the rule that gave it.
std::string DescribeParts(const Selection& selection) {
  const auto describe = [&](const char* label, const std::string& value, auto part) {
    const auto giver = std::ranges::find_if(
        selection.reasons, [part](const Rule* rule) { return static_cast<bool>(rule->*part); });
    return absl::StrFormat("  %-10s %-19s %s\n", label, value,
                           giver == selection.reasons.end() ? "default" : (*giver)->origin);
  };
  const Choice& choice = selection.choice;
  const std::string native =
      selection.native == nullptr
          ? ""
          : absl::StrFormat("  %-10s %-19s %s\n  and in a program without MPI:\n", "algorithm",
                            kNativeAlgorithm, selection.native->origin);
  return native + describe("algorithm", choice.algorithm->name, &Rule::algorithm) +
         describe("hierarchy", NameOf(choice.hierarchy), &Rule::hierarchy) +
         describe("route", NameOf(choice.route), &Rule::route) +
         describe("fragment", FormatSize(choice.fragment_bytes), &Rule::fragment_bytes);
}

std::string DescribeNetworkStage(const Selection& selection) {
  const NetworkPlan& plan = selection.network;
  const Shape& shape = selection.shape;
  const int hosts = selection.choice.hierarchy == Hierarchy::kFlat ? shape.ranks : shape.hosts;
  if (!selection.choice.algorithm->in_stages || hosts == 1) return "";
  return absl::StrFormat(
      "  %-10s %-19s %s\n", absl::StrCat("network:", hosts),
      absl::StrCat(plan.splits ? "split" : "whole", ", radix ", plan.radix),
      selection.radix_rule != nullptr
          ? selection.radix_rule->origin
          : absl::StrFormat("by cost: %d crossings, %.1f us", plan.crossings, plan.micros));
}

absl::StatusOr<std::string> Explain(const std::string& call, const std::string& size,
                                    const Settings& settings, const Layout& layout) {
  const absl::StatusOr<Collective> collective = ParseName<Collective>(call);
  if (!collective.ok()) return Error(Fault::kArgument, "--call: " + MessageOf(collective.status()));
  if (size.empty() && IsSelectedBySize(*collective)) {
    return Error(Fault::kArgument, "the choice for " + call + " depends on the size; give --size");
  }
  const absl::StatusOr<size_t> bytes = size.empty() ? 0 : ParseSize(size);
  if (!bytes.ok()) return Error(Fault::kArgument, "--size: " + MessageOf(bytes.status()));
  const absl::StatusOr<std::vector<Rule>> tuning = ReadTuning(settings);
  if (!tuning.ok()) return tuning.status();

  std::ranges::for_each(ShadowWarnings(*tuning), Notify);
  const Shape shape = ShapeOf(layout, CompactList::Iota(layout.ranks()));
  const Selection selection =
      SelectAhead(*tuning, *collective, *bytes, shape, settings.reproducible);
  const bool pinned = settings.reproducible && Reduces(*collective);
  return absl::StrFormat("\n%s of %s%s:\n%s%s", NameOf(*collective),
                         IsSelectedBySize(*collective) ? FormatSize(*bytes) : "any size",
                         shape.crowded ? ", with more ranks than cores" : "",
                         DescribeParts(selection) + DescribeNetworkStage(selection),
                         pinned ? "TUTTI_REPRODUCIBLE keeps it flat and ignores tuning.\n" : "");
}

// Rank 0 gets the layout of the launcher's job, and the others nothing.
absl::StatusOr<std::optional<Layout>> LayOutJob(OutOfBand& job, const Settings& settings) {
  absl::StatusOr<std::string> introduction = SurveySelf(settings);
  if (introduction.ok()) introduction = Introduce(settings, {}, *introduction, "", {});
  absl::StatusOr<JobFacts> facts = MeetRanks(job, settings, introduction);
  if (job.rank() != 0) return std::nullopt;
  if (!facts.ok()) return facts.status();
  return std::move(facts->layout);
}

absl::StatusOr<std::optional<Layout>> FindLayout(std::optional<int> given_ranks,
                                                 const Settings& settings) {
  const absl::StatusOr<std::unique_ptr<OutOfBand>> job = ConnectToLauncher();
  if (!job.ok()) return job.status();
  if ((*job)->size() > 1 && !given_ranks) return LayOutJob(**job, settings);
  if ((*job)->rank() != 0) return std::nullopt;
  const absl::StatusOr<int> ranks = given_ranks ? *given_ranks : DefaultRanks(settings);
  if (!ranks.ok()) return ranks.status();
  absl::StatusOr<Layout> layout = LayOutLocally(settings, *ranks);
  if (!layout.ok()) return layout.status();
  return *std::move(layout);
}

int TopoMain(CommandLine& line) {
  std::optional<int> given_ranks;
  line.AddNumber({"-n,--ranks", "N", "How many ranks to place; by default one a core."},
                 given_ranks, 1, kMaxLocalRanks);
  std::string call;
  std::string size;
  line.AddText({"--call", "COLLECTIVE", "Also say how this call would run, and why."}, call);
  line.AddText({"--size", "SIZE", "Its bytes, or those of one rank's block."}, size);
  if (const std::optional<int> status = line.Parse()) return *status;
  if (call.empty() && !size.empty()) return line.Refuse("--size goes with --call");

  const absl::StatusOr<Settings> settings = LoadSettings();
  if (!settings.ok()) return Fail(settings.status());
  const absl::StatusOr<std::optional<Layout>> found = FindLayout(given_ranks, *settings);
  if (!found.ok()) return Fail(found.status());
  const std::optional<Layout>& layout = *found;
  if (!layout) return EXIT_SUCCESS;
  const absl::StatusOr<std::string> explanation =
      call.empty() ? std::string() : Explain(call, size, *settings, *layout);
  if (!explanation.ok()) return Fail(explanation.status());

  const std::vector<Place> places = layout->Places();
  std::fputs(DrawTree(Tree(places, Hierarchy::kAll), places, layout->HostNames()).c_str(), stdout);
  std::fputs(explanation->c_str(), stdout);
  return EXIT_SUCCESS;
}

}  // namespace

extern const Subcommand kTopo = {
    .name = "topo",
    .summary = "Draw the groups that a launcher's ranks form, or those of `tutti run` would.",
    .examples =
        "  tutti topo\n"
        "  mpirun -n 128 tutti topo\n"
        "  TUTTI_TOPOLOGY='package:2 numa:2 core:2 pu:1' tutti topo -n 7\n"
        "  TUTTI_NODE_MAP=0,1,1,0 tutti topo\n"
        "  tutti topo --call allreduce --size 64k",
    .run = TopoMain,
};

}  // namespace tutti::core
