// TUTTI_TRACE: a slice for each collective, for each of its fragments, and within a fragment for
// each level that it passes. They overlap, so they are the format's asynchronous events.
#pragma once

#include <string>
#include <unordered_map>

#include "comm/engine.h"
#include "diagnostics/trace/trace_file.h"

namespace tutti::core {

class Timeline final : private Tracer, private PeriodicTask {
 public:
  Timeline(Engine& engine, TraceFile file);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

 private:
  enum Phase : char { kBegin = 'b', kEnd = 'e' };

  void OnStart(const Descriptor& descriptor) override;
  void OnEnd(const Descriptor& descriptor) override;
  void OnLevel(const Fragment& fragment) override;
  void OnEnd(const Fragment& fragment) override;
  void RunPeriodicTask(Instant /*now*/) override { file_.Flush(); }

  // Slices of one `track` nest. `details` are the members of a JSON object.
  void Add(Phase phase, const char* category, const void* track, const char* name,
           const std::string& details = "");

  Engine& engine_;
  TraceFile file_;
  const Instant epoch_;
  std::unordered_map<const Fragment*, Scope> open_levels_;
};

}  // namespace tutti::core
