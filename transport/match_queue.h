// Receives or messages that wait for their match, in order. Nearly always the first one is wanted.
// Those that a search has to pass go into a hash table, so that none is passed over and over.
#pragma once

#include "base/intrusive_hash.h"
#include "base/intrusive_list.h"
#include "transport/transfer.h"

namespace tutti::core {

// T has a `match_key` and a `hashed`.
template <class T, class Tag>
class MatchQueue {
 public:
  bool empty() const { return newer_.empty() && index_.empty(); }
  // The oldest entry, unless a search is needed to tell.
  T* PlainFront() const { return index_.empty() && !newer_.empty() ? &newer_.front() : nullptr; }

  void PushBack(T& entry) { newer_.PushBack(entry); }
  void Remove(T& entry) {
    entry.Unlink();
    if (entry.hashed.linked()) index_.Erase(entry);
  }
  T& PopFront() {
    T& entry = (older_.empty() ? newer_ : older_).front();
    Remove(entry);
    return entry;
  }

  // The oldest entry that `accepts`, which may accept only those in the bucket of `match_key`.
  template <class Predicate>
  T* Find(const MatchKey& match_key, const Predicate& accepts) {
    if (T* entry = index_.Find(match_key.Bucket(), accepts)) return entry;
    size_t passed = 0;
    for (T& entry : newer_) {
      if (accepts(entry)) return &entry;
      if (++passed > kMaxPassed) IndexFront();
    }
    return nullptr;
  }

  template <class Function>
  void ForEach(const Function& function) const {
    for (const T& entry : older_) function(entry);
    for (const T& entry : newer_) function(entry);
  }

 private:
  static constexpr size_t kMaxPassed = 16;

  void IndexFront() {
    index_.Insert(newer_.front(), newer_.front().match_key.Bucket());
    older_.PushBack(newer_.PopFront());
  }

  IntrusiveList<T, Tag> newer_;
  IntrusiveHash<T> index_;  // Of older_.
  IntrusiveList<T, Tag> older_;
};

}  // namespace tutti::core
