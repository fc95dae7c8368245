#include "coll/ml/call/kept_arguments.h"

#include <utility>

namespace tutti::core {

void KeptArguments::KeepAll(Call& call) {
  operation_ = Ref<Operation>(call.operation);
  types_.emplace_back(call.send.type);
  types_.emplace_back(call.receive.type);
  const size_t send_blocks = call.send.blocks.size();
  blocks_.assign(call.send.blocks.begin(), call.send.blocks.end());
  blocks_.insert(blocks_.end(), call.receive.blocks.begin(), call.receive.blocks.end());
  call.send.blocks = std::span(blocks_).first(send_blocks);
  call.receive.blocks = std::span(blocks_).subspan(send_blocks);
  for (const Datatype* last = nullptr; const Datatype::Block& block : blocks_) {
    if (std::exchange(last, block.type) != block.type) types_.emplace_back(block.type);
  }
}

void KeptArguments::DropAll() {
  operation_ = {};
  types_.clear();
}

}  // namespace tutti::core
