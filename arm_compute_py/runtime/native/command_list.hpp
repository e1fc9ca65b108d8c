// Replay of CPU commands. Python has made every decision: this only hands out pieces and waits.
#pragma once

#include <vector>

#include "api/call.h"
#include "pool.hpp"

namespace acl {

struct Outcome {
    int32_t status = 0; // of a piece of the first command that failed
    size_t command = 0;
};

// What may interrupt a replay.
class Signals {
public:
    // The calling thread runs it between its pieces, and while it waits for the pool. It may throw, to
    // cancel.
    virtual void handle() = 0;
    // On any thread. That one may hold the pool, and its handler may be waiting for this replay.
    virtual bool are_being_handled() const = 0;

protected:
    ~Signals() = default;
};

class CommandList {
public:
    // The argument block must outlive the list. The pieces may run in any order, or at once.
    void append(Kernel kernel, const void *arguments, const std::vector<Window> &pieces);
    size_t piece_count() const { return calls_.size(); }

    struct Memory {
        const uintptr_t *slots;
        uintptr_t scratch, scratch_pitch;
    };

    // With no pool, everything runs on the calling thread. With `seconds`, appends each command's time.
    Outcome replay(const Memory &memory, Pool *pool, Signals &signals, std::vector<double> *seconds) const;

private:
    struct Call {
        Kernel kernel;
        const void *arguments;
        Window window;
    };

    struct Run;

    std::vector<Call> calls_;
    std::vector<uint32_t> ends_; // of each command's calls
};

} // namespace acl
