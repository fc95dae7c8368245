// Carries notes between ranks, from chores. It keeps no receive posted, because transports poll
// for as long as there is one.
#pragma once

#include <list>
#include <string>
#include <vector>

#include "comm/diagnostics/note.h"
#include "transport/messenger.h"

namespace tutti::core {

class Post {
 public:
  struct Letter {
    int sender;
    Note note;
  };

  explicit Post(Messenger& messenger) : messenger_(messenger) {}
  Post(const Post&) = delete;
  Post& operator=(const Post&) = delete;
  ~Post();

  void Send(int peer, const Note& note);

  // The notes that have come since the last call.
  std::vector<Letter> Collect();

 private:
  template <class Direction>
  struct Parcel final : Direction {
    void Finish(const absl::Status& /*status*/) override { finished = true; }

    std::string bytes;
    bool finished = false;
  };

  void DropFinishedSends();

  Messenger& messenger_;
  std::list<Parcel<Outgoing>> sends_;
  std::list<Parcel<Incoming>> receives_;
};

}  // namespace tutti::core
