#include "diagnostics/wording.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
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
  if (Reduces(call.collective) || call.collective == Collective::kBcast) {
    words.push_back(NameBuffer(call.receive));
  } else {
    if (IsGiven(call.send)) words.push_back("sends " + NameBuffer(call.send));
    if (IsGiven(call.receive)) words.push_back("receives " + NameBuffer(call.receive));
  }
  if (call.in_place && call.collective != Collective::kBcast) words.emplace_back("in place");
  return absl::StrJoin(words, ", ");
}

std::string MessageArguments(const MessageRequest& message) {
  const auto& [buffer, peer, tag] = message.arguments();
  const std::string who =
      peer == kAnySource ? "any rank" : NameRanks({message.context().team().world_ranks()[peer]});
  return absl::StrCat(message.is_send() ? "to " : "from ", who, ", ",
                      tag == kAnyTag ? "any tag" : absl::StrCat("tag ", tag), ", ",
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

}  // namespace tutti::core
