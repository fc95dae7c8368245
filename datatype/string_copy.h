// x86's `rep movsb`, and where it pays.
#pragma once

#include <cstddef>

namespace tutti::core {

// True from AMD's Zen 5 on. There the instruction overwrites whole lines without fetching them, at
// any alignment, so it beats both a loop and streaming stores however far the lines' last user is.
bool StringCopyIsFastest();

// A release store after it covers the bytes. It is memcpy on other processors, and under a
// sanitizer, which cannot see into assembly.
void StringCopy(std::byte* to, const std::byte* from, size_t bytes);

}  // namespace tutti::core
