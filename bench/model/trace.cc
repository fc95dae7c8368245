#include "bench/model/trace.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <span>

#include "bench/model/cpu.h"

namespace tutti::model {
namespace {

struct Event {
  const char* name;
  int64_t detail;
  Picos at;
  Picos until;
  uint64_t rip;
};

Event events[4096];
size_t event_count;
Picos trace_began;

}  // namespace

void ClearTrace() {
  counts = {};
  event_count = 0;
  trace_began = now;
}

void Trace(const char* event, int64_t detail, Picos until) {
  if (event_count == std::size(events)) return;
  events[event_count++] = {event, detail, now - trace_began, until - trace_began, cpu.rip};
}

void PrintTrace(const char* title) {
  std::fprintf(stderr,
               "%s, rank %d: %ld instructions; %ld near, %ld far and %ld remote misses; "
               "%ld system calls; %ld messages\n",
               title, me.rank, counts.instructions, counts.misses[kNear], counts.misses[kFar],
               counts.misses[kRemote], counts.system_calls, counts.messages);
  for (const Event& event : std::span(events, event_count)) {
    Dl_info place = {.dli_fname = "?"};
    dladdr(reinterpret_cast<void*>(event.rip), &place);
    std::fprintf(stderr, "%8ld to %7ld ns  %-11s %7ld  %s+%#lx\n", event.at / kNs,
                 event.until / kNs, event.name, event.detail, basename(place.dli_fname),
                 event.rip - reinterpret_cast<uint64_t>(place.dli_fbase));
  }
}

}  // namespace tutti::model
