#include "diagnostics/report/json_string.h"

#include "diagnostics/report/json.h"

namespace tutti::core {

std::string JsonString(const std::string& text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace tutti::core
