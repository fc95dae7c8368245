#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "base/settings.h"
#include "replay/journal.h"
#include "transport/out_of_band.h"

namespace tutti::core::replay {

// Nothing unless the settings ask for a recording or a replay. Fails on all ranks or on none, and a
// recording that fails to start leaves no log behind.
absl::StatusOr<std::optional<Journal>> OpenJournal(const Settings& settings, Interface interface,
                                                   OutOfBand& out_of_band);

}  // namespace tutti::core::replay
