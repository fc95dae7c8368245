#include "diagnostics/profile/profile_json.h"

#include <utility>

#include "diagnostics/report/json.h"

namespace tutti::core {
namespace {

constexpr char kProfileFormat[] = "tutti-profile";
constexpr int kProfileVersion = 2;

Json ToJson(const CallKind& kind) {
  return {{"collective", NameOf(kind.collective)},
          {"form", NameOf(kind.form)},
          {"max_bytes", kind.max_bytes},
          {"ranks", kind.ranks},
          {"hosts", kind.hosts},
          {"crowded", kind.crowded}};
}

Json ToJson(const ProfileKey& key, const CallTally& tally) {
  Json late = Json::array();
  for (const auto [rank, seconds] : tally.late.Ranked())
    late.push_back({{"rank", rank}, {"seconds", seconds}});
  Json row = ToJson(key.kind);
  row.update({{"communicator", key.communicator},
              {"algorithm", key.algorithm},
              {"members", tally.members},
              {"calls", tally.calls},
              {"bytes", tally.bytes},
              {"seconds", tally.seconds},
              {"waiting_seconds", tally.waiting_seconds},
              {"hidden_seconds", tally.hidden_seconds},
              {"late", late}});
  return row;
}

Json ToJson(const ComparedSide& side) {
  return {{"calls", side.calls},
          {"mean_seconds", side.mean_seconds},
          {"error_seconds", side.error_seconds}};
}

Json ToJson(const CallKind& kind, const ComparisonTally& tally) {
  Json row = ToJson(kind);
  row.update({{"members", tally.members},
              {"measured", tally.measured},
              {"bytes", tally.bytes},
              {"tutti", ToJson(tally.tutti)},
              {"native", ToJson(tally.native)}});
  return row;
}

Json ToJson(const Stretches& stretches) {
  Json pairs = Json::array();
  for (const auto [calls, tutti, native] : stretches.pairs)
    pairs.push_back({{"calls", calls}, {"tutti_seconds", tutti}, {"native_seconds", native}});
  const std::optional<Gain> gain = GainOf(stretches);
  return {{"gain_seconds", gain ? Json(gain->seconds) : Json()},
          {"noise_seconds", gain ? Json(gain->noise) : Json()},
          {"calls", stretches.calls},
          {"in_turn_seconds", stretches.in_turn_seconds},
          {"out_of_turn_seconds", stretches.out_of_turn_seconds},
          {"pairs", pairs}};
}

StretchPair PairFrom(const Json& pair) {
  return {NumberAt<uint64_t>(pair, "calls", 1), NumberAt(pair, "tutti_seconds", 0.0),
          NumberAt(pair, "native_seconds", 0.0)};
}

Stretches StretchesFrom(const Json& object) {
  return {NumberAt<uint64_t>(object, "calls", 0), RowsAt(object, "pairs", PairFrom),
          NumberAt(object, "in_turn_seconds", 0.0), NumberAt(object, "out_of_turn_seconds", 0.0)};
}

CallKind KindFrom(const Json& row) {
  return {NameAt<Collective>(row, "collective"),
          NameAt<CallForm>(row, "form"),
          NumberAt<size_t>(row, "max_bytes", 0),
          NumberAt(row, "ranks", 1),
          NumberAt(row, "hosts", 1),
          row.at("crowded")};
}

std::pair<ProfileKey, CallTally> CallsFrom(const Json& row) {
  CallTally tally = {NumberAt(row, "members", 1),           NumberAt<uint64_t>(row, "calls", 1),
                     NumberAt(row, "bytes", 0.0),           NumberAt(row, "seconds", 0.0),
                     NumberAt(row, "waiting_seconds", 0.0), NumberAt(row, "hidden_seconds", 0.0)};
  for (const Json& late : row.at("late"))
    tally.late.Add(NumberAt(late, "rank", 0), NumberAt(late, "seconds", 0.0));
  return {{KindFrom(row), row.at("communicator"), row.at("algorithm")}, tally};
}

ComparedSide SideFrom(const Json& side) {
  return {NumberAt<uint64_t>(side, "calls", 0), NumberAt(side, "mean_seconds", 0.0),
          NumberAt(side, "error_seconds", 0.0)};
}

std::pair<CallKind, ComparisonTally> ComparisonFrom(const Json& row) {
  return {KindFrom(row),
          {NumberAt(row, "members", 1), NumberAt(row, "measured", 0), NumberAt(row, "bytes", 0.0),
           SideFrom(row.at("tutti")), SideFrom(row.at("native"))}};
}

}  // namespace

std::string FormatProfileJson(const Profile& profile) {
  Json rows = Json::array();
  for (const auto& [key, tally] : profile.rows) rows.push_back(ToJson(key, tally));
  for (const auto& [kind, tally] : profile.comparison) rows.push_back(ToJson(kind, tally));
  Json document = {{"format", kProfileFormat},
                   {"version", kProfileVersion},
                   {"date", profile.date},
                   {"tutti_version", profile.tutti_version},
                   {"native_mpi", profile.native_mpi},
                   {"program", profile.program},
                   {"ranks", profile.ranks},
                   {"hosts", profile.hosts},
                   {"network", profile.network},
                   {"run_seconds", profile.run_seconds},
                   {"finished", profile.finished},
                   {profile.compares ? "comparison" : "calls", std::move(rows)}};
  if (profile.compares) document["stretches"] = ToJson(profile.stretches);
  return FormatDocument(document);
}

bool IsProfile(const Json& document) {
  return document.contains("format") && document.at("format") == kProfileFormat;
}

Profile ProfileFrom(const Json& document) {
  CheckFormat(document, kProfileFormat, kProfileVersion, "profile",
              "tutti exec --profile-json FILE");
  Profile profile = {document.at("program"),
                     NumberAt(document, "ranks", 1),
                     NumberAt(document, "hosts", 1),
                     document.at("network"),
                     NumberAt(document, "run_seconds", 0.0),
                     document.contains("comparison")};
  if (profile.compares) {
    for (const auto& [kind, tally] : RowsAt(document, "comparison", ComparisonFrom))
      profile.comparison[kind].Add(tally);
  } else {
    for (const auto& [key, tally] : RowsAt(document, "calls", CallsFrom))
      profile.rows[key].Add(tally);
  }
  if (document.at("version") == 1) return profile;
  profile.date = document.at("date");
  profile.tutti_version = document.at("tutti_version");
  profile.native_mpi = document.at("native_mpi");
  profile.finished = document.value("finished", true);
  if (profile.compares) profile.stretches = StretchesFrom(document.at("stretches"));
  return profile;
}

absl::StatusOr<Profile> ReadProfile(const std::string& path) {
  return ReadDocument(path, ProfileFrom);
}

}  // namespace tutti::core
