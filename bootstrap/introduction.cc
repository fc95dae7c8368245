#include "bootstrap/introduction.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "base/bytes.h"
#include "base/error.h"
#include "base/hash.h"
#include "coll/ml/tuning/rule_file.h"
#include "topo/survey.h"

namespace tutti::core {
namespace {

// Of all that the ranks of a job share: these exchanges, the shared memory, the packets, the agreed
// settings, and what each algorithm and default rule does. A release that changes any raises it.
// It opens an introduction, whatever follows.
constexpr uint64_t kProtocolVersion = 1;

struct Introduction {
  std::vector<std::string> settings;  // See AgreedPart.
  std::vector<std::string> own;       // The names of the settings that the user gave.
  uint64_t tuning = 0;                // Zero if there are no rules.
  std::string survey;
  std::string address;
  Abilities abilities;
};

// A long value, such as a node map, goes as its start and a hash.
std::string Abridged(const std::string& value) {
  constexpr size_t kMaxBytes = 60;
  if (value.size() <= kMaxBytes) return value;
  return absl::StrCat(value.substr(0, kMaxBytes), "... (", absl::Hex(HashText(value)), ")");
}

// Comments, spelling and the file's name do not count.
uint64_t HashOf(std::span<const Rule> tuning) {
  uint64_t hash = 0;
  for (const Rule& rule : tuning) hash = HashCombine(hash, HashText(FormatRule(rule)));
  return hash;
}

// "NAME=VALUE" for each setting on which the ranks must agree, unless it has its default.
std::vector<std::string> AgreedPart(const Settings& settings) {
  const Settings defaults = DefaultSettings();
  std::vector<std::string> lines;
  for (const SettingSpec& spec : SettingSpecs()) {
    if (!spec.ranks_must_agree || spec.print(settings) == spec.print(defaults)) continue;
    lines.push_back(absl::StrCat(spec.name, "=", Abridged(spec.print(settings))));
  }
  return lines;
}

std::vector<std::string> OwnNames(const Settings& settings) {
  std::vector<std::string> names;
  for (const auto& [name, origin] : settings.origins) {
    if (origin == Origin::kUser) names.push_back(name);
  }
  return names;
}

std::string LineFor(const SettingSpec& spec, const std::vector<std::string>& lines) {
  const std::string start = absl::StrCat(spec.name, "=");
  const auto line =
      std::ranges::find_if(lines, [&](auto& text) { return text.starts_with(start); });
  return line != lines.end() ? *line : start + spec.default_text;
}

absl::Status CheckAgreement(const Introduction& first, const Introduction& other, size_t rank) {
  if (first.settings == other.settings && first.tuning == other.tuning) return absl::OkStatus();
  const auto disagreement = [&](const char* name, const std::string& message) {
    if (std::ranges::count(first.own, name) + std::ranges::count(other.own, name) != 0)
      return Error(Fault::kSetting, message);
    return Error(Fault::kSite, message + " (the site's settings differ between their hosts)");
  };
  for (const SettingSpec& spec : SettingSpecs()) {
    if (LineFor(spec, first.settings) == LineFor(spec, other.settings)) continue;
    return disagreement(spec.name,
                        absl::StrCat("all ranks must have the same setting, but rank 0 has ",
                                     LineFor(spec, first.settings), " and rank ", rank, " has ",
                                     LineFor(spec, other.settings)));
  }
  const std::string difference =
      first.tuning == 0   ? absl::StrCat("rank ", rank, " has rules and rank 0 has none")
      : other.tuning == 0 ? absl::StrCat("rank 0 has rules and rank ", rank, " has none")
                          : absl::StrCat("the files of ranks 0 and ", rank, " differ");
  return disagreement("TUTTI_TUNING",
                      "TUTTI_TUNING must give all ranks the same rules, but " + difference);
}

void KeepCommon(Abilities& all, const Abilities& one) {
  all.progress_thread &= one.progress_thread;
  all.fabric_suits_ucx &= one.fabric_suits_ucx;
  all.native_hook &= one.native_hook;
  all.native_thread_multiple &= one.native_thread_multiple;
}

// By host: the address of its first rank, unless one of its ranks has none.
std::vector<std::string> LeaderAddresses(const Layout& layout, std::span<const std::string> all) {
  std::vector<std::string> leaders;
  for (int rank = 0; rank < layout.ranks(); ++rank) {
    const size_t host = layout.HostNumberOf(rank);
    if (host == leaders.size()) leaders.push_back(all[rank]);
    if (all[rank].empty()) leaders[host].clear();
  }
  return leaders;
}

// The result takes a line for each host.
absl::StatusOr<std::string> SumUpIntroductions(const Settings& settings, OutOfBand::Parts parts,
                                               std::vector<std::string>& surveys) {
  Introduction first;
  std::vector<std::string> addresses;
  for (size_t rank = 0; rank < parts.size(); ++rank) {
    ByteReader reader(parts[rank]);
    uint64_t version = 0;
    Introduction one;
    if (!reader.Get(version) || version != kProtocolVersion ||
        !reader.Get(one.settings, one.own, one.tuning, one.survey, one.address, one.abilities)) {
      return Error(Fault::kSystem,
                   absl::StrCat("ranks 0 and ", rank,
                                " run different releases of Tutti, which cannot work together"));
    }
    if (rank == 0) first = one;
    if (absl::Status status = CheckAgreement(first, one, rank); !status.ok()) return status;
    KeepCommon(first.abilities, one.abilities);
    surveys.push_back(std::move(one.survey));
    addresses.push_back(std::move(one.address));
  }
  const absl::StatusOr<Layout> layout = LayOut(settings, surveys);
  if (!layout.ok()) return layout.status();
  ByteWriter writer;
  layout->WriteTo(writer);
  return writer.Put(first.abilities, LeaderAddresses(*layout, addresses)).bytes();
}

JobFacts ReadJobFacts(std::string_view summary, int rank) {
  ByteReader reader(summary);
  JobFacts facts = {Layout::ReadFrom(reader)};
  std::vector<std::string> leaders;
  reader.Get(facts.abilities, leaders);
  facts.leader_address = leaders.at(facts.layout.HostNumberOf(rank));
  return facts;
}

}  // namespace

std::string Introduce(const Settings& settings, std::span<const Rule> tuning,
                      const std::string& survey, const std::string& address, Abilities abilities) {
  return ByteWriter()
      .Put(kProtocolVersion, AgreedPart(settings), OwnNames(settings), HashOf(tuning), survey,
           address, abilities)
      .bytes();
}

absl::StatusOr<JobFacts> MeetRanks(OutOfBand& out_of_band, const Settings& settings,
                                   const absl::StatusOr<std::string>& introduction) {
  std::vector<std::string> surveys;  // On rank 0.
  const absl::StatusOr<std::string> summary = out_of_band.ExchangeOrFail(
      introduction,
      [&](OutOfBand::Parts parts) { return SumUpIntroductions(settings, parts, surveys); });
  if (!summary.ok()) return summary.status();
  const int rank = out_of_band.rank();
  JobFacts facts = ReadJobFacts(*summary, rank);
  if (!settings.topology.empty()) return facts;

  const bool is_first = facts.layout.NeighboursOf(rank).front() == rank;
  const absl::StatusOr<std::string> placed = out_of_band.ExchangeOrFail(
      is_first ? SurveyHardware() : std::string(), [&](OutOfBand::Parts hardware) {
        ByteWriter writer;
        LayOut(settings, surveys, hardware)->WriteTo(writer);  // What could fail has passed above.
        return writer.bytes();
      });
  if (!placed.ok()) return placed.status();
  ByteReader reader(*placed);
  facts.layout = Layout::ReadFrom(reader);
  return facts;
}

}  // namespace tutti::core
