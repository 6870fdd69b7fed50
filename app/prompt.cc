#include "app/prompt.h"

#include <histedit.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <iostream>
#include <memory>

#include "app/messages.h"

namespace ronic::app {
namespace {

constexpr int kHistoryLines = 1000;

// Empty if there is no home to keep it in.
std::string history_path() {
    const char* home = std::getenv("HOME");
    return home != nullptr ? std::string(home) + "/.ronic_history" : "";
}

const char* prompt_text(EditLine* /*editor*/) {
    return "ronic> ";
}

std::string common_start(const std::vector<std::string>& sorted) {
    const std::string& first = sorted.front();
    return {first.begin(), std::ranges::mismatch(first, sorted.back()).in1};
}

unsigned char complete_word(EditLine* editor, const Console& console) {
    const LineInfo* info = el_line(editor);
    const std::string line(info->buffer, info->cursor);
    const std::vector<std::string> words = console.completions(line);
    if (words.empty()) {
        return CC_REFRESH_BEEP;
    }
    const size_t typed = line.size() - (line.find_last_of(" \t") + 1);
    const std::string start = common_start(words);
    if (words.size() == 1 || start.size() > typed) {
        const bool finished = words.size() == 1 && !start.ends_with('=');
        el_deletestr(editor, static_cast<int>(typed));
        el_insertstr(editor, (finished ? start + " " : start).c_str());
        return CC_REFRESH;
    }
    std::cout << '\n';
    for (const std::string& word : words) {
        std::cout << word << "  ";
    }
    std::cout << '\n' << std::flush;
    return CC_REDISPLAY;
}

// No exception may pass through libedit.
unsigned char on_tab(EditLine* editor, int /*key*/) {
    Console* console = nullptr;
    el_get(editor, EL_CLIENTDATA, &console);
    try {
        return complete_word(editor, *console);
    } catch (const std::exception&) {
        return CC_REFRESH_BEEP;
    }
}

class Prompt {
public:
    explicit Prompt(Console& console) {
        history(history_.get(), &event_, H_SETSIZE, kHistoryLines);
        history(history_.get(), &event_, H_SETUNIQUE, 1);
        history(history_.get(), &event_, H_LOAD, history_path().c_str());
        EditLine* editor = editor_.get();
        el_set(editor, EL_EDITOR, "emacs");
        el_set(editor, EL_SIGNAL, 1);
        el_set(editor, EL_PROMPT, prompt_text);
        el_set(editor, EL_HIST, history, history_.get());
        el_set(editor, EL_CLIENTDATA, &console);
        el_set(editor, EL_ADDFN, "complete", "Complete a word", on_tab);
        el_set(editor, EL_BIND, "^I", "complete", nullptr);
        el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
        el_source(editor, nullptr);
    }

    // Nothing at the end of the input. Ctrl-C gives an empty line.
    std::optional<std::string> read() {
        int count = 0;
        const char* line = el_gets(editor_.get(), &count);
        if (line == nullptr) {
            const bool interrupted = count < 0 && errno == EINTR;
            std::cout << '\n' << std::flush;
            return interrupted ? std::optional("") : std::nullopt;
        }
        if (std::string_view(line) != "\n") {
            history(history_.get(), &event_, H_ENTER, line);
            history(history_.get(), &event_, H_SAVE, history_path().c_str());
        }
        return line;
    }

private:
    std::unique_ptr<History, void (*)(History*)> history_{history_init(), history_end};
    std::unique_ptr<EditLine, void (*)(EditLine*)> editor_{el_init("ronic", stdin, stdout, stderr),
                                                           el_end};
    HistEvent event_{};
};

// Ctrl-C then ends the wait that it falls into, and nothing more.
void let_interrupts_end_waits() {
    struct sigaction action{};
    action.sa_handler = [](int /*signal*/) {};
    sigaction(SIGINT, &action, nullptr);
}

Console::Outcome run_typed(Console& console, const std::string& line) {
    try {
        return console.run(line);
    } catch (const std::system_error&) {
        throw;
    } catch (const std::runtime_error& refusal) {
        report(refusal.what());
        return Console::Outcome::kDone;
    }
}

}  // namespace

void run_standard_input(Console& console) {
    if (isatty(STDIN_FILENO) == 0) {
        console.run_script(std::cin, "standard input");
        return;
    }
    std::setlocale(LC_CTYPE, "");
    let_interrupts_end_waits();
    Prompt prompt(console);
    while (const std::optional<std::string> line = prompt.read()) {
        const Console::Outcome outcome = run_typed(console, *line);
        if (outcome == Console::Outcome::kQuit) {
            return;
        }
        if (outcome == Console::Outcome::kInterrupted) {
            std::cout << '\n' << std::flush;
        }
    }
}

}  // namespace ronic::app
