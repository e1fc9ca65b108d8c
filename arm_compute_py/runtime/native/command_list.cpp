#include "command_list.hpp"

#include <chrono>
#include <exception>
#include <optional>
#include <utility>

namespace acl {

void CommandList::append(Kernel kernel, const void *arguments, const std::vector<Window> &pieces) {
    for (const Window &piece : pieces)
        calls_.push_back({kernel, arguments, piece});
    ends_.push_back(static_cast<uint32_t>(calls_.size()));
}

// Every worker reads it for every piece, so it has cache lines to itself.
struct alignas(128) CommandList::Run {
    static constexpr int32_t interrupted = -1;

    static void call(void *closure, uint32_t index, int worker) {
        Run &run = *static_cast<Run *>(closure);
        if (worker == 0 && index > 0)
            run.handle_signals();
        if (run.status.load(std::memory_order_relaxed) != 0)
            return;
        const Call &call = run.calls[index];
        const Frame frame{run.memory.slots,
                          reinterpret_cast<void *>(run.memory.scratch + worker * run.memory.scratch_pitch)};
        if (const int32_t status = call.kernel(call.arguments, &call.window, &frame))
            run.status = status;
    }

    // What a handler throws must wait until the other workers have left the run's memory.
    void handle_signals() try {
        if (!interruption)
            signals.handle();
    } catch (...) {
        interruption = std::current_exception();
        status = interrupted;
    }

    const Call *calls;
    Memory memory;
    Signals &signals;
    std::atomic<int32_t> status{0};
    std::exception_ptr interruption{};
};

Outcome CommandList::replay(const Memory &memory, Pool *pool, Signals &signals,
                            std::vector<double> *seconds) const {
    using Clock = std::chrono::steady_clock;

    std::optional<Pool::Turn> turn;
    if (pool && calls_.size() > ends_.size()) {
        turn.emplace(*pool, [&signals] {
            signals.handle();
            return !signals.are_being_handled();
        });
    }
    const bool has_workers = turn && *turn;

    Run run{calls_.data(), memory, signals};
    Clock::time_point previous = seconds ? Clock::now() : Clock::time_point();
    uint32_t begin = 0;
    for (size_t command = 0; command < ends_.size(); begin = ends_[command++]) {
        if (has_workers && ends_[command] - begin > 1) {
            turn->run(begin, ends_[command], Run::call, &run);
        } else {
            for (uint32_t index = begin; index < ends_[command]; index++)
                Run::call(&run, index, 0);
        }
        if (run.interruption)
            std::rethrow_exception(run.interruption);
        if (run.status != 0)
            return {run.status, command};
        if (seconds) {
            const Clock::time_point now = Clock::now();
            seconds->push_back(std::chrono::duration<double>(now - std::exchange(previous, now)).count());
        }
    }
    return {};
}

} // namespace acl
