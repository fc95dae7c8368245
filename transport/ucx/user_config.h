// What the user or the site has told UCX. Tutti's own preferences give way to that.
#pragma once

#include <optional>
#include <string>

namespace tutti::core {

// The value of UCX_`name`, from the environment or from one of the ucx.conf files that UCX reads.
std::optional<std::string> UserSetting(const std::string& name);

inline bool IsSetByUser(const std::string& name) { return UserSetting(name).has_value(); }

}  // namespace tutti::core
