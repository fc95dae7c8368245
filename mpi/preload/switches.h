// The two settings that the preloaded library reads by itself, since it cannot link the others.
#pragma once

namespace tutti::core::mpi {

// By TUTTI_ENABLE in the environment. The site's file may differ between hosts, so the ranks have
// to meet before they obey that.
bool IsSwitchedOff();

// By TUTTI_QUIET, in the environment or else in the site's file.
bool IsQuiet();

}  // namespace tutti::core::mpi
