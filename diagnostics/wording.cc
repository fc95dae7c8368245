#include "diagnostics/wording.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "absl/debugging/symbolize.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/loaded_object.h"
#include "base/ranges.h"

namespace tutti::core {
namespace {

std::string NameBuffer(const Buffer& buffer) {
  if (buffer.blocks.empty()) {
    return NameData(buffer.count * buffer.type->size(), buffer.type->element());
  }
  size_t bytes = 0;
  for (const Datatype::Block& block : buffer.blocks) bytes += block.count * block.type->size();
  return absl::StrCat(bytes, " bytes in ", buffer.blocks.size(), " blocks");
}

bool IsGiven(const Buffer& buffer) { return buffer.type != nullptr || !buffer.blocks.empty(); }

std::string CallArguments(const Call& call) {
  std::vector<std::string> words;
  if (IsRooted(call.collective)) words.push_back(absl::StrCat("root ", call.root));
  if (Reduces(call.collective)) words.emplace_back(NameOf(call.operation->kind()));
  const bool has_input = TraitsOf(call.collective).input != Holds::kNothing;
  if (Reduces(call.collective) || (!has_input && IsGiven(call.receive))) {
    words.push_back(NameBuffer(call.receive));
  } else {
    if (IsGiven(call.send)) words.push_back("sends " + NameBuffer(call.send));
    if (IsGiven(call.receive)) words.push_back("receives " + NameBuffer(call.receive));
  }
  if (call.in_place && has_input) words.emplace_back("in place");
  return absl::StrJoin(words, ", ");
}

std::optional<int> WorldRankIn(const CollectiveContext* context, int peer) {
  if (context == nullptr || peer < 0 || peer >= context->team().size()) return std::nullopt;
  return context->team().world_ranks()[peer];
}

std::string NameEnvelope(bool is_send, const CollectiveContext* context, int peer, int tag) {
  const std::string who =
      peer == kAnySource ? "any rank" : NameRanks({WorldRankIn(context, peer).value_or(peer)});
  return absl::StrCat(is_send ? "to " : "from ", who, ", ",
                      tag == kAnyTag ? "any tag" : absl::StrCat("tag ", tag));
}

std::string MessageArguments(const MessageRequest& message) {
  const auto& [buffer, peer, tag] = message.arguments();
  return absl::StrCat(NameEnvelope(message.is_send(), &message.context(), peer, tag), ", ",
                      NameBuffer(buffer));
}

}  // namespace

std::string TitleOf(const ScheduledRequest& request) {
  if (const Descriptor* collective = AsCollective(request)) {
    return absl::StrCat(collective->call().name, " #", collective->sequence() + 1, " on ",
                        collective->context().Name());
  }
  if (const MessageRequest* message = AsMessage(request)) {
    return (message->is_send() ? "send on " : "receive on ") + message->context().Name();
  }
  return "the creation of a communicator";
}

std::string LastCallOn(const CollectiveContext& context) {
  return context.last_call == nullptr ? ""
                                      : absl::StrCat(context.last_call, " #", context.sequence);
}

std::string ArgumentsOf(const ScheduledRequest& request) {
  if (const Descriptor* collective = AsCollective(request))
    return CallArguments(collective->call());
  if (const MessageRequest* message = AsMessage(request)) return MessageArguments(*message);
  return "";
}

std::string NameData(size_t bytes, Element element) {
  if (element == Element::kByte || bytes == 0) return absl::StrCat(bytes, " bytes");
  if (element == Element::kMixed) return absl::StrCat(bytes, " bytes of mixed elements");
  return absl::StrCat(bytes / Datatype::Of(element).size(), " ", NameOf(element));
}

std::string AtSite(const void* site) {
  if (site == nullptr) return "";
  const char* within_call = static_cast<const char*>(site) - 1;
  std::string place;
  LoadedObject::ForEach([&](const LoadedObject& object) {
    if (!object.Contains(within_call)) return;
    place =
        absl::StrCat(*object.name() != '\0' ? object.name() : program_invocation_short_name, "+0x",
                     absl::Hex(reinterpret_cast<uintptr_t>(within_call) - object.base()));
  });
  std::array<char, 256> function{};
  if (!absl::Symbolize(within_call, function.data(), function.size()))
    return place.empty() ? "" : " at " + place;
  return absl::StrCat(" at ", function.data(), " (", place, ")");
}

std::string TitleOf(const NativeCall& call) {
  std::vector<std::string> envelopes;
  if (call.to) envelopes.push_back(NameEnvelope(true, call.context, call.to->peer, call.to->tag));
  if (call.from)
    envelopes.push_back(NameEnvelope(false, call.context, call.from->peer, call.from->tag));
  std::string title = call.name;
  if (!envelopes.empty()) absl::StrAppend(&title, " (", absl::StrJoin(envelopes, "; "), ")");
  if (call.context != nullptr || !envelopes.empty())
    absl::StrAppend(&title, " on ",
                    call.context != nullptr ? call.context->Name()
                                            : "a communicator that Tutti does not serve");
  return title + AtSite(call.site);
}

std::optional<int> AwaitedBy(const NativeCall& call) {
  const std::optional<NativeCall::Envelope>& envelope = call.from ? call.from : call.to;
  return envelope ? WorldRankIn(call.context, envelope->peer) : std::nullopt;
}

}  // namespace tutti::core
