#include "request/snapshot.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace tutti::core {
namespace {

std::string Lines(const Snapshot::Fragment& fragment) {
  std::string text = absl::StrCat("      fragment ", fragment.index, ", ", fragment.level,
                                  " level, step ", fragment.step);
  if (!fragment.senders.empty()) absl::StrAppend(&text, ", awaits ", fragment.senders);
  if (!fragment.receivers.empty()) absl::StrAppend(&text, ", sends to ", fragment.receivers);
  return text + "\n";
}

std::string Lines(const Snapshot::Operation& operation) {
  std::string text = absl::StrCat("    ", operation.title);
  if (!operation.arguments.empty()) absl::StrAppend(&text, " (", operation.arguments, ")");
  absl::StrAppend(&text, ": ", operation.persistent ? "persistent " : "", NameOf(operation.kind),
                  ", ", NameOf(operation.state), " for ", FormatSeconds(operation.age),
                  operation.site.empty() ? "" : ", started", operation.site, "\n");
  for (const Snapshot::Fragment& fragment : operation.fragments) text += Lines(fragment);
  return text;
}

std::string Lines(const Snapshot::UnexpectedMessage& message) {
  return absl::StrCat("    ", message.bytes, " bytes from rank ", message.sender, ", ",
                      message.purpose, "\n");
}

std::string Lines(const Snapshot::Communicator& communicator) {
  return absl::StrCat("    ", communicator.name, " (size ", communicator.size,
                      "): ", communicator.last_call.empty() ? "no call yet" : "last call ",
                      communicator.last_call, "\n");
}

template <class Entry>
std::string Section(const char* heading, const Snapshot::List<Entry>& list) {
  std::string text = absl::StrCat("  ", heading, ": ", list.total, "\n");
  for (const Entry& entry : list.shown) text += Lines(entry);
  if (list.total > list.shown.size()) {
    absl::StrAppend(&text, "    and ", list.total - list.shown.size(), " more\n");
  }
  return text;
}

}  // namespace

std::string Describe(const Snapshot& snapshot) {
  std::string text = absl::StrCat("rank ", snapshot.rank, " of ", snapshot.ranks, " on host ",
                                  snapshot.host, "\n");
  if (!snapshot.failure.empty()) absl::StrAppend(&text, "  failed: ", snapshot.failure, "\n");
  for (const auto& [title, age] : snapshot.blocking_calls)
    absl::StrAppend(&text, "  in ", title, " for ", FormatSeconds(age), "\n");
  return absl::StrCat(text, Section("pending requests", snapshot.operations),
                      Section("unexpected messages", snapshot.unexpected),
                      Section("communicators", snapshot.communicators));
}

std::string FormatSeconds(Duration time) {
  const double seconds = std::chrono::duration<double>(time).count();
  return absl::StrFormat("%.*f s", seconds < 10 ? 1 : 0, seconds);
}

}  // namespace tutti::core
