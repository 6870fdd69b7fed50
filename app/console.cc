#include "app/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <ext/stdio_filebuf.h>
#include <filesystem>
#include <sstream>

#include "base/input.h"
#include "base/lines.h"

namespace ronic::app {
namespace {

using control::Action;

constexpr size_t kMaxOpenScripts = 16;
constexpr const char* kClearScreen = "\x1b[H\x1b[2J";

void print(const std::string& text) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    checked(std::fflush(stdout), "writing the answer");
}

}  // namespace

std::optional<control::ShellReply> Console::ask(const std::string& line,
                                                control::Format format) const {
    std::error_code folder_is_gone;
    return control::ask_daemon(socket_,
                               {format, std::filesystem::current_path(folder_is_gone), line});
}

Console::Outcome Console::run(const std::string& line) {
    const std::optional<control::ShellReply> reply = ask(line, format_);
    if (!reply) {
        return Outcome::kInterrupted;
    }
    switch (reply->action) {
        case Action::kQuit:
            return Outcome::kQuit;
        case Action::kWatch:
            return watch(reply->text);
        case Action::kLoad:
            return load(reply->text);
        case Action::kPrint:
            break;
    }
    print(reply->text);
    return Outcome::kDone;
}

Console::Outcome Console::run_script(std::istream& script, const std::string& name) {
    Outcome outcome = Outcome::kDone;
    Lines lines(script, name, control::kMaxLineBytes);
    while (outcome == Outcome::kDone && lines.next()) {
        try {
            outcome = run(lines.text());
        } catch (const std::runtime_error& error) {
            throw std::runtime_error(fmt::format("{}: {}", lines.place(), error.what()));
        }
    }
    return outcome;
}

Console::Outcome Console::load(const std::string& path) {
    Descriptor file = open_input(path);
    if (!file.valid()) {
        throw std::runtime_error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
    }
    if (open_scripts_ == kMaxOpenScripts) {
        throw std::runtime_error(fmt::format("scripts may nest {} deep", kMaxOpenScripts));
    }
    __gnu_cxx::stdio_filebuf<char> buffer(file.release(), std::ios::in);
    std::istream script(&buffer);
    Console inner = *this;
    ++inner.open_scripts_;
    return inner.run_script(script, path);
}

Console::Outcome Console::watch(const std::string& line) const {
    const bool redraws = format_ == control::Format::kText && isatty(STDOUT_FILENO) != 0;
    timespec next{};
    clock_gettime(CLOCK_MONOTONIC, &next);
    while (const std::optional<control::ShellReply> reply = ask(line, format_)) {
        if (reply->action != Action::kPrint) {
            throw std::runtime_error("only a command that prints can be watched");
        }
        print(redraws ? fmt::format("{}{} (Ctrl-C ends)\n\n{}", kClearScreen, line, reply->text)
                      : reply->text);
        ++next.tv_sec;
        if (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, nullptr) != 0) {
            break;
        }
    }
    return Outcome::kInterrupted;
}

std::vector<std::string> Console::completions(const std::string& line) const {
    std::vector<std::string> words;
    if (const auto reply = ask(line, control::Format::kCompletions)) {
        std::istringstream lines(reply->text);
        for (std::string word; std::getline(lines, word);) {
            words.push_back(word);
        }
    }
    return words;
}

}  // namespace ronic::app
