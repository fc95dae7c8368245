#include "diagnostics/report/markup.h"

#include "absl/strings/substitute.h"

namespace tutti::core {
namespace {

constexpr char kHead[] = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>$0</title>
<style>
body { margin: 0 auto; padding: 16px; max-width: 1120px; background: #f4f6f9; color: #1c2330;
  font: 15px/1.5 system-ui, sans-serif; }
section { margin: 16px 0; padding: 16px 20px; border: 1px solid #dde2ea; border-radius: 8px;
  background: #fff; }
h1 { margin: 12px 0 0; }
h2 { margin: 0 0 8px; font-size: 18px; }
h2 small, dt, th, footer, .note { color: #5b6575; font-weight: 400; }
h2 small { margin-left: 6px; font-size: 14px; }
p { margin: 4px 0; }
a, summary { color: #0063a0; cursor: pointer; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 2px 20px; margin: 0; }
dd { margin: 0; overflow-wrap: anywhere; }
.charts, .members { display: flex; flex-wrap: wrap; gap: 8px; align-items: flex-start; }
.charts svg { max-width: 100%; height: auto; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 20px 3px 0; border-bottom: 1px solid #e9ecf1; text-align: left;
  white-space: nowrap; }
.number { text-align: right; }
.wrong { color: #b3261e; font-weight: 600; }
$1</style>
<h1>$0</h1>
)";

}  // namespace

std::string PageHead(const std::string& title, const char* style) {
  return absl::Substitute(kHead, Escaped(title), style);
}

}  // namespace tutti::core
