// Replay of CPU commands. Python has made every decision: this only hands out pieces and waits.
#pragma once

#include <functional>
#include <vector>

#include "api/call.h"
#include "pool.hpp"

namespace acl {

struct Outcome {
    int32_t status = 0; // of a piece of the first command that failed
    size_t command = 0;
};

class CommandList {
public:
    // The argument block must outlive the list. The pieces may run in any order, or at once.
    void append(Kernel kernel, const void *arguments, const std::vector<Window> &pieces);
    size_t size() const { return ends_.size(); }

    struct Memory {
        const uintptr_t *slots;
        uintptr_t scratch, scratch_pitch;
    };

    // With no pool, everything runs on the calling thread. `after_command` may throw, to cancel the rest.
    Outcome replay(const Memory &memory, Pool *pool, const std::function<void()> &after_command) const;

private:
    struct Call {
        Kernel kernel;
        const void *arguments;
        Window window;
    };

    std::vector<Call> calls_;
    std::vector<uint32_t> ends_; // of each command's calls
};

} // namespace acl
