#include "interpreter.hpp"

#include <pthread.h>
#include <unistd.h>

#include <ctime>

namespace acl {
namespace {

constexpr int64_t signal_interval_ms = 50;

unsigned long main_thread = 0;
std::atomic<bool> is_in_handler{false};

// A precise clock would show between small pieces.
int64_t coarse_milliseconds() {
    timespec now;
#if defined(CLOCK_MONOTONIC_COARSE)
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1000000;
}

// Python runs handlers on its main thread only, so no other waits for the GIL to ask.
class PythonSignals final : public Signals {
public:
    explicit PythonSignals(int64_t now) : handled_at_(now) {}

    void handle() override {
        const int64_t now = coarse_milliseconds();
        if (now - handled_at_ < signal_interval_ms)
            return;
        handled_at_ = now;
        if (PyThread_get_thread_ident() != main_thread)
            return;
        const PyGILState_STATE released = PyGILState_Ensure();
        const bool was_in_handler = is_in_handler.exchange(true);
        const bool has_raised = PyErr_CheckSignals() != 0;
        is_in_handler = was_in_handler;
        PyGILState_Release(released);
        if (has_raised)
            throw HandlerRaised();
    }

    bool are_being_handled() const override { return is_in_handler; }

private:
    int64_t handled_at_;
};

} // namespace

ReleasedGil::~ReleasedGil() {
    try {
        PyEval_RestoreThread(state_);
    } catch (...) {
        // Python is exiting, and ends this thread by unwinding it, which here would abort the process.
        for (;;)
            pause();
    }
}

void note_main_thread(unsigned long identity) {
    main_thread = identity;
    pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

Outcome replay_without_gil(const CommandList &list, const CommandList::Memory &memory, Pool *pool,
                           std::vector<double> *seconds) {
    const ReleasedGil released;
    // One piece cannot be interrupted, and in a tiny layer even this clock shows.
    PythonSignals signals(list.piece_count() > 1 ? coarse_milliseconds() : 0);
    return list.replay(memory, pool, signals, seconds);
}

} // namespace acl
