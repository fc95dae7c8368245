#!/usr/bin/env bash
# The page on settings must show what `tutti config` prints from the table in base/settings.cc.
set -euo pipefail
# shellcheck disable=SC2016  # The backticks are Markdown's.
diff <(sed -n '/^```text$/,/^```$/{//!p}' docs/settings.md) <(env -i tools/tutti config)
