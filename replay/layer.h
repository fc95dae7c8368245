// The journal's layer of the completion table. In a replay, the layers below it see a wait for each
// request that the log names, and nothing of the polls that were empty.
#pragma once

#include "replay/journal.h"
#include "request/completion.h"

namespace tutti::core::replay {

class JournalLayer final : public CompletionLayer {
 public:
  JournalLayer(Completion& completion, Journal& journal)
      : CompletionLayer(completion), journal_(journal) {}

  bool Test(Request& request) override;
  void Wait(Request& request) override;
  int TestAny(Requests requests) override;
  int WaitAny(Requests requests) override;
  bool TestAll(Requests requests) override;
  void WaitAll(Requests requests) override;
  int TestSome(Requests requests, std::span<int> indices) override;
  int WaitSome(Requests requests, std::span<int> indices) override;

 private:
  int Any(Action action, Requests requests, int (CompletionTable::*entry)(Requests));
  template <class Live>
  int Choose(Action action, Requests requests, std::span<int> indices, const Live& live);

  Journal& journal_;
};

}  // namespace tutti::core::replay
