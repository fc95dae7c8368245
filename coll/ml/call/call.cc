#include "coll/ml/call/call.h"

#include <algorithm>
#include <array>

namespace tutti::core {

const char* NameOf(CallForm form) {
  return std::array{"blocking", "nonblocking", "persistent"}.at(static_cast<size_t>(form));
}

std::string MpiNameOf(Collective collective, CallForm form) {
  std::string name = std::string(form == CallForm::kNonblocking ? "i" : "") + NameOf(collective) +
                     (form == CallForm::kPersistent ? "_init" : "");
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return name;
}

CallSize MeasureUnequalBlocks(const Call& call, int ranks) {
  size_t length = 0;
  size_t total = 0;
  for (const Buffer* buffer : {&call.send, &call.receive}) {
    if (buffer->blocks.empty()) length = std::max(length, buffer->Bytes());
    for (const Datatype::Block& block : buffer->blocks) {
      length = std::max(length, block.count * block.type->size());
      total += block.count * block.type->size();
    }
  }
  return {length, IsSelectedBySize(call.collective) ? total / ranks : 0};
}

}  // namespace tutti::core
