// The ends of the messages that are under way with one peer, in one direction.
#pragma once

#include <cstdint>

#include "base/intrusive_hash.h"
#include "base/intrusive_list.h"

namespace tutti::core {

template <class State>
class MessageTable {
 public:
  bool empty() const { return states_.empty(); }
  State& front() const { return states_.front(); }
  State* Find(uint64_t number) const { return by_number_.Find(number); }

  void Add(State& state, uint64_t number) {
    by_number_.Insert(state, number);
    states_.PushBack(state);
  }
  void Remove(State& state) {
    by_number_.Erase(state);
    state.Unlink();
  }

 private:
  IntrusiveList<State> states_;
  IntrusiveHash<State> by_number_;
};

}  // namespace tutti::core
