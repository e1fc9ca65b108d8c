// Callers share pools that sleep, wake, fail and are interrupted. `make sanitize` runs it under
// ThreadSanitizer.
//
// Each command reads cells that other workers wrote in the one before, with plain loads and stores. So any
// ordering that the pool fails to give is a race that the sanitizer reports.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

#include "command_list.hpp"

namespace {

constexpr int cells = 24, commands = 12, callers = 8, calls = 1000, scratch_pitch = 128;
constexpr int32_t failure = 7;

struct Interrupted {};

// What one call brings, as its slot.
struct State {
    int rows[2][cells] = {};
    int failing_command = -1;
};

int32_t step(const void *arguments, const Window *window, const Frame *frame) {
    const int command = *static_cast<const int *>(arguments);
    State &state = *reinterpret_cast<State *>(frame->slots[0]);
    int &scratch = *static_cast<int *>(frame->scratch);
    for (int64_t cell = window->row_begin; cell < window->row_end; cell++) {
        scratch = state.rows[command % 2][cells - 1 - cell];
        state.rows[(command + 1) % 2][cell] = scratch + 1;
    }
    return command == state.failing_command && window->row_begin == 0 ? failure : 0;
}

class RandomSignals final : public acl::Signals {
public:
    explicit RandomSignals(std::minstd_rand &random) : random_(random) {}

    // Now and then a handler holds the pool until those who wait for it have given up.
    void handle() override {
        if (random_() % 500 == 0)
            throw Interrupted();
        if (random_() % 10000 == 0) {
            handlers_++;
            std::this_thread::sleep_for(std::chrono::milliseconds(30));
            handlers_--;
        }
    }

    bool are_being_handled() const override { return handlers_ > 0; }

private:
    static inline std::atomic<int> handlers_{0};
    std::minstd_rand &random_;
};

void require(bool holds, const char *what) {
    if (!holds) {
        std::fprintf(stderr, "expected %s\n", what);
        std::abort();
    }
}

// Returns whether the call ran to its end.
bool call_once(const acl::CommandList &list, acl::Pool &pool, int threads, std::minstd_rand &random) {
    State state;
    if (random() % 20 == 0)
        state.failing_command = random() % commands;
    const auto slot = reinterpret_cast<uintptr_t>(&state);
    std::vector<char> scratch(threads * scratch_pitch);
    RandomSignals signals(random);
    try {
        const acl::Outcome outcome = list.replay(
            {&slot, reinterpret_cast<uintptr_t>(scratch.data()), scratch_pitch}, &pool, signals, nullptr);
        if (state.failing_command >= 0) {
            require(outcome.status == failure && int(outcome.command) == state.failing_command,
                    "the failure");
            return false;
        }
        require(outcome.status == 0, "no failure");
    } catch (const Interrupted &) {
        return false;
    }
    for (const int cell : state.rows[commands % 2])
        require(cell == commands, "every piece to have run once, in its turn");
    return true;
}

} // namespace

int main() {
    int numbers[commands];
    acl::CommandList list;
    for (int command = 0; command < commands; command++) {
        numbers[command] = command;
        std::vector<Window> pieces;
        for (int piece = 0, count = command + 1; piece < count; piece++)
            pieces.push_back({cells * piece / count, cells * (piece + 1) / count, 0, 1});
        list.append(step, &numbers[command], pieces);
    }

    acl::Pool shared(4, {});
    std::atomic<int> completed{0};
    std::vector<std::thread> threads;
    for (int caller = 0; caller < callers; caller++) {
        threads.emplace_back([&, caller] {
            std::minstd_rand random(caller + 1);
            for (int call = 0; call < calls; call++) {
                acl::Pool own(3, {});
                completed += call % 50 ? call_once(list, shared, 4, random) : call_once(list, own, 3, random);
                if (call % 4 == 0) // sometimes long enough for the workers to go to sleep
                    std::this_thread::sleep_for(std::chrono::microseconds(random() % 4000));
            }
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    require(completed > callers * calls / 2, "most calls to complete");
    std::printf("%d of %d calls completed, and the others failed or were interrupted on purpose\n",
                completed.load(), callers * calls);
}
