// The options of one subcommand. This keeps CLI11, which is slow to compile, in one file.
#pragma once

#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace CLI {
class App;
}

namespace tutti::core {

inline constexpr int kExitUsage = 2;

class CommandLine {
 public:
  // How an option appears in the help: {"-n,--ranks", "N", "How many ranks to start."}.
  // A name without dashes makes a positional argument.
  struct Spec {
    const char* names;
    const char* placeholder;
    const char* help;
  };

  CommandLine(const std::string& name, const std::string& summary, std::string examples,
              std::vector<std::string> arguments);
  ~CommandLine();

  // Each variable keeps its value unless the option is given, and must live until Parse.
  void AddFlag(const char* names, const char* help, bool& value);
  void AddText(const Spec& spec, std::string& value);
  void AddList(const Spec& spec, std::vector<std::string>& values);   // Separated by commas.
  void AddWords(const Spec& spec, std::vector<std::string>& values);  // Positional.
  void AddNumber(const Spec& spec, std::optional<int>& value, int least,
                 int most = std::numeric_limits<int>::max());
  // The first word that is no option, and all words after it, untouched.
  void AddProgram(std::vector<std::string>& command);

  // Returns the status to exit with if there is nothing more to do: after help, or an error.
  std::optional<int> Parse();

  // Reports a wrong use and returns the status to exit with.
  int Refuse(const std::string& message) const;

 private:
  std::optional<int> TakeProgram();

  std::unique_ptr<CLI::App> app_;
  std::string examples_;
  std::vector<std::string> arguments_;
  std::vector<std::string>* program_ = nullptr;
};

// Reports an error and returns the status to exit with: 2 for a bad argument or setting, else 1.
int Fail(const absl::Status& error);

}  // namespace tutti::core
