// Keeps the text of a snapshot where a debugger finds it with no symbol and no call, in a process
// or in its core file: in a private mapping with a name. tools/gdb/tutti.py reads it.
//
// The mapping holds the offset of the current text, as 32 bits, and two places for a text that a
// zero byte ends. They take turns, so the process can be stopped at any moment.
#pragma once

#include <string_view>

namespace tutti::core {

class SnapshotPage {
 public:
  // Keeps nothing if no mapping can be had.
  SnapshotPage();
  SnapshotPage(const SnapshotPage&) = delete;
  SnapshotPage& operator=(const SnapshotPage&) = delete;
  ~SnapshotPage();

  void Write(std::string_view text);

 private:
  struct Contents;

  Contents* contents_ = nullptr;
};

}  // namespace tutti::core
