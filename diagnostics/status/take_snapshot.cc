#include "diagnostics/status/take_snapshot.h"

#include "absl/strings/str_cat.h"
#include "base/error.h"
#include "base/ranges.h"
#include "diagnostics/check/mismatch_finder.h"
#include "diagnostics/wording.h"

namespace tutti::core {
namespace {

constexpr size_t kMaxShown = 32;

// Counts one more entry, and says whether there is room to show it.
template <class Entry>
bool Admit(Snapshot::List<Entry>& list) {
  return ++list.total <= kMaxShown;
}

Snapshot::Fragment Record(const Fragment& fragment) {
  std::vector<int> senders;
  std::vector<int> receivers;
  for (const Dependency& dependency : fragment.dependencies()) {
    (dependency.is_send() ? receivers : senders).push_back(dependency.transfer().peer);
  }
  return {.index = fragment.piece().index,
          .level = NameOf(fragment.scope()),
          .step = fragment.transfers_started(),
          .senders = NameRanks(senders),
          .receivers = NameRanks(receivers)};
}

Snapshot::Operation Record(const ScheduledRequest& request, Duration age) {
  Snapshot::Operation operation{.kind = request.kind(),
                                .state = request.state(),
                                .persistent = request.persistent(),
                                .title = TitleOf(request),
                                .arguments = ArgumentsOf(request),
                                .age = age};
  if (const Descriptor* collective = AsCollective(request)) {
    operation.site = AtSite(collective->call().site);
    for (const Fragment& fragment : collective->running_fragments()) {
      operation.fragments.push_back(Record(fragment));
    }
  }
  return operation;
}

std::string PurposeOf(const MatchKey& match_key, const Collectives& collectives) {
  for (const CollectiveContext& context : collectives.contexts()) {
    if (match_key.context == PointToPoint::ContextOf(context)) {
      return absl::StrCat("tag ", match_key.fragment_or_tag, " on ", context.Name());
    }
    if (match_key.context != context.id()) continue;
    const int32_t ahead = match_key.CallsAfter(context.sequence);
    return absl::StrCat("for call #", context.sequence + ahead + 1, " on ", context.Name());
  }
  return "for a communicator that this rank does not have";
}

}  // namespace

Snapshot TakeSnapshot(Engine& engine, const RequestAges& ages, Instant now) {
  const Messenger& messenger = engine.messenger();
  const Layout& layout = engine.layout();
  Snapshot snapshot{.rank = messenger.rank(),
                    .ranks = messenger.ranks(),
                    .host = layout.HostOf(messenger.rank()).name,
                    .failure = MessageOf(messenger.failure()),
                    .operations = {.total = ages.pending()}};
  for (const NativeCall& call : engine.LastingNativeCalls(now))
    snapshot.blocking_calls.push_back({TitleOf(call), call.age});
  for (const RequestAges::Entry& entry : ages.oldest()) {
    snapshot.operations.shown.push_back(Record(*entry.request, now - entry.first_seen));
  }
  for (int peer = 0; peer < messenger.ranks(); ++peer) {
    if (messenger.mailbox(peer) == nullptr) continue;
    messenger.mailbox(peer)->unexpected.ForEach([&](const Arrival& arrival) {
      if (arrival.match_key.context == MismatchFinder::kContext || !Admit(snapshot.unexpected))
        return;
      snapshot.unexpected.shown.push_back(
          {peer, arrival.bytes, PurposeOf(arrival.match_key, engine.collectives())});
    });
  }
  for (const CollectiveContext& context : engine.collectives().contexts()) {
    if (!Admit(snapshot.communicators)) continue;
    snapshot.communicators.shown.push_back(
        {context.Name(), context.team().size(), LastCallOn(context)});
  }
  return snapshot;
}

}  // namespace tutti::core
