#include "tools/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "base/error.h"

namespace tutti::core {
namespace {

class ProgramFormatter final : public CLI::Formatter {
  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return "Usage: " + name + " [OPTIONS] PROGRAM [ARGUMENTS...]\n";
  }
};

}  // namespace

CommandLine::CommandLine(const std::string& name, const std::string& summary, std::string examples,
                         std::vector<std::string> arguments)
    : app_(std::make_unique<CLI::App>(summary, "tutti " + name)),
      examples_(std::move(examples)),
      arguments_(std::move(arguments)) {
  app_->set_help_flag("-h,--help", "Print this help.");
}

CommandLine::~CommandLine() = default;

void CommandLine::AddFlag(const char* names, const char* help, bool& value) {
  app_->add_flag_callback(names, [&value] { value = true; }, help)->disable_flag_override();
}

void CommandLine::AddText(const Spec& spec, std::string& value) {
  const auto store = [&value, spec](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError(spec.names, "the value is empty");
    value = text;
  };
  app_->add_option_function<std::string>(spec.names, store, spec.help)->type_name(spec.placeholder);
}

void CommandLine::AddList(const Spec& spec, std::vector<std::string>& values) {
  app_->add_option(spec.names, values, spec.help)
      ->type_name(spec.placeholder)
      ->delimiter(',')
      ->allow_extra_args(false);
}

void CommandLine::AddWords(const Spec& spec, std::vector<std::string>& values) {
  app_->add_option(spec.names, values, spec.help)->type_name(spec.placeholder);
}

// CLI11's own conversion would take 010 for 8.
void CommandLine::AddNumber(const Spec& spec, std::optional<int>& value, int least, int most) {
  const auto store = [&value, spec, least, most](const std::string& text) {
    int number = 0;
    if (!absl::SimpleAtoi(text, &number) || number < least || number > most) {
      throw CLI::ValidationError(
          spec.names, absl::StrCat("\"", text, "\" is not a number from ", least, " to ", most));
    }
    value = number;
  };
  app_->add_option_function<std::string>(spec.names, store, spec.help)->type_name(spec.placeholder);
}

void CommandLine::AddProgram(std::vector<std::string>& command) {
  program_ = &command;
  app_->prefix_command();
  app_->formatter(std::make_shared<ProgramFormatter>());
}

std::optional<int> CommandLine::Parse() {
  std::ranges::reverse(arguments_);  // As CLI11 wants them.
  try {
    app_->parse(arguments_);
  } catch (const CLI::CallForHelp&) {
    // Not as a footer, whose lines newer versions of CLI11 reflow.
    std::fputs(absl::StrCat(absl::StripTrailingAsciiWhitespace(app_->help()), "\n\nExamples:\n",
                            examples_, "\n")
                   .c_str(),
               stdout);
    return EXIT_SUCCESS;
  } catch (const CLI::ParseError& error) {
    return Refuse(error.what());
  }
  return program_ == nullptr ? std::nullopt : TakeProgram();
}

std::optional<int> CommandLine::TakeProgram() {
  std::vector<std::string> words = app_->remaining();
  if (!words.empty() && words[0] == "--") {
    words.erase(words.begin());
  } else if (!words.empty() && words[0].starts_with('-')) {
    return Refuse("there is no option " + words[0]);
  }
  if (words.empty()) return Refuse("name the program to run");
  *program_ = std::move(words);
  return std::nullopt;
}

int CommandLine::Refuse(const std::string& message) const {
  Notify(absl::StrCat(message, "; see `", app_->get_name(), " --help`"));
  return kExitUsage;
}

int Fail(const absl::Status& error) {
  Notify(MessageOf(error));
  const Fault fault = FaultOf(error);
  const bool is_bad_input =
      fault == Fault::kArgument || fault == Fault::kSetting || fault == Fault::kSite;
  return is_bad_input ? kExitUsage : EXIT_FAILURE;
}

}  // namespace tutti::core
