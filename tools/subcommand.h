// To add a subcommand, define one of these in a file of its own and list it in main.cc.
#pragma once

#include "tools/command_line.h"

namespace tutti::core {

struct Subcommand {
  const char* name;
  const char* summary;
  const char* examples;  // Indented lines.
  // Declares the options, parses them, does the work and returns the exit status.
  int (*run)(CommandLine& line);
};

}  // namespace tutti::core
