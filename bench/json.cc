#include "bench/json.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "diagnostics/profile/profile_json.h"
#include "diagnostics/report/json.h"

namespace tutti::core {
namespace {

constexpr char kFormat[] = "tutti-sweep";
constexpr int kVersion = 1;

Json ToJson(const Timing& timing) {
  return {{"median_us", timing.median_us},
          {"spread_us", timing.spread_us},
          {"overlap", timing.overlap ? Json(*timing.overlap) : Json()},
          {"correct", timing.correct}};
}

// It holds only what was forced.
Json ToJson(const LevelRule& level) {
  Json object = Json::object();
  if (level.scope) object["scope"] = NameOf(*level.scope);
  if (level.algorithm) object["algorithm"] = NameOf(*level.algorithm);
  if (level.radix) object["radix"] = *level.radix;
  return object;
}

Json ToJson(const Row& row) {
  const Case& what = row.what;
  Json object = {{"collective", NameOf(what.collective)},
                 {"form", NameOf(what.form)},
                 {"data", NameOf(what.data)},
                 {"memory", NameOf(what.memory)},
                 {"placement", NameOf(what.placement)},
                 {"ranks", what.shape.ranks},
                 {"hosts", what.shape.hosts},
                 {"crowded", what.shape.crowded},
                 {"bytes", what.bytes},
                 {"variant", row.variant},
                 {"algorithm", row.choice.algorithm->name},
                 {"hierarchy", NameOf(row.choice.hierarchy)},
                 {"route", NameOf(row.choice.route)},
                 {"fragment_bytes", row.choice.fragment_bytes},
                 {"tutti", ToJson(row.tutti)},
                 {"mpi", row.mpi ? ToJson(*row.mpi) : Json()}};
  if (row.level.chooses()) object["level"] = ToJson(row.level);
  return object;
}

Json ToJson(const Machine& machine) {
  Json places = Json::array();
  for (const Place& place : machine.places) {
    places.push_back({{"host", place.host},
                      {"package", place.package},
                      {"numa", place.numa},
                      {"cache", place.cache}});
  }
  return {{"processor", machine.processor},
          {"system", machine.system},
          {"software", machine.software},
          {"mpi", machine.mpi},
          {"settings", machine.settings},
          {"host_names", machine.host_names},
          {"places", places}};
}

Timing TimingFrom(const Json& object) {
  Timing timing = {.median_us = NumberAt(object, "median_us", 1e-9),
                   .spread_us = NumberAt(object, "spread_us", 0.0),
                   .correct = object.at("correct")};
  if (!object.at("overlap").is_null()) timing.overlap = NumberAt(object, "overlap", 0.0);
  return timing;
}

LevelRule LevelFrom(const Json& object) {
  LevelRule level;
  if (object.contains("scope")) level.scope = Take("scope", ParseLevel(object.at("scope")));
  if (object.contains("algorithm")) {
    level.algorithm = Take("algorithm", ParseName<LevelAlgorithm>(object.at("algorithm")));
  }
  if (object.contains("radix")) level.radix = NumberAt(object, "radix", 2);
  return level;
}

Row RowFrom(const Json& object) {
  const auto collective = NameAt<Collective>(object, "collective");
  Row row = {.what = {collective, NameAt<CallForm>(object, "form"), NameAt<Data>(object, "data"),
                      NameAt<Memory>(object, "memory"), NameAt<Placement>(object, "placement"),
                      Shape{NumberAt(object, "ranks", 1), NumberAt(object, "hosts", 1),
                            object.at("crowded")},
                      NumberAt<size_t>(object, "bytes", 0)},
             .variant = object.at("variant"),
             .choice = {Take("algorithm", ParseAlgorithm(collective, object.at("algorithm"))),
                        NameAt<Hierarchy>(object, "hierarchy"), NameAt<Route>(object, "route"),
                        NumberAt(object, "fragment_bytes", kMinFragmentBytes)},
             .tutti = TimingFrom(object.at("tutti"))};
  if (!object.at("mpi").is_null()) row.mpi = TimingFrom(object.at("mpi"));
  row.level = LevelFrom(object.value("level", Json::object()));
  return row;
}

Machine MachineFrom(const Json& object) {
  Machine machine = {object.at("processor"), object.at("system"),   object.at("software"),
                     object.at("mpi"),       object.at("settings"), object.at("host_names")};
  for (const Json& place : object.at("places")) {
    machine.places.push_back(
        {NumberAt(place, "host", 0), NumberAt(place, "package", Place::kSpread),
         NumberAt(place, "numa", Place::kSpread), NumberAt(place, "cache", Place::kSpread)});
  }
  return machine;
}

Results ResultsFrom(const Json& document) {
  CheckFormat(document, kFormat, kVersion, "sweep", "tutti bench --json FILE");
  Results results = {document.at("date"), MachineFrom(document.at("machine")),
                     NumberAt(document, "rounds", 1)};
  results.rows = RowsAt(document, "rows", RowFrom);
  return results;
}

}  // namespace

std::string FormatJson(const Results& results) {
  Json rows = Json::array();
  for (const Row& row : results.rows) rows.push_back(ToJson(row));
  const Json document = {{"format", kFormat},        {"version", kVersion},
                         {"date", results.date},     {"machine", ToJson(results.machine)},
                         {"rounds", results.rounds}, {"rows", std::move(rows)}};
  return FormatDocument(document);
}

absl::StatusOr<Results> ReadJson(const std::string& path) {
  return ReadDocument(path, ResultsFrom);
}

absl::StatusOr<std::variant<Results, Profile>> ReadSweepOrProfile(const std::string& path) {
  return ReadDocument(path, [](const Json& document) -> std::variant<Results, Profile> {
    if (IsProfile(document)) return ProfileFrom(document);
    return ResultsFrom(document);
  });
}

}  // namespace tutti::core
