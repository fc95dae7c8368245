#include "diagnostics/start.h"

#include <memory>
#include <utility>

#include "base/site_file.h"
#include "diagnostics/check/checker.h"
#include "diagnostics/check/mismatch_finder.h"
#include "diagnostics/monitor.h"
#include "diagnostics/profile/publisher.h"
#include "diagnostics/report/output_file.h"
#include "diagnostics/trace/timeline.h"

namespace tutti::core {

absl::Status StartDiagnostics(Engine& engine) {
  const Settings& settings = engine.settings();
  if (!settings.trace.empty()) {
    const Layout& layout = engine.layout();
    const int rank = engine.messenger().rank();
    absl::StatusOr<TraceFile> file =
        TraceFile::Create(FillPlaceholders(settings.trace), rank, layout.HostOf(rank).name);
    if (!file.ok()) return Blame(file.status(), settings, {"TUTTI_TRACE"});
    engine.Keep(std::make_shared<Timeline>(engine, *std::move(file)));
  }
  if (absl::Status status =
          engine.messenger().rank() == 0 ? CheckProfileFiles(settings) : absl::OkStatus();
      !status.ok())
    return status;
  // The check names a mismatch better, and lets the program go on.
  if (settings.check) engine.Keep(std::make_shared<Checker>(engine));
  if (!settings.check) engine.Keep(std::make_shared<MismatchFinder>(engine));
  engine.Keep(std::make_shared<Monitor>(engine));
  return absl::OkStatus();
}

}  // namespace tutti::core
