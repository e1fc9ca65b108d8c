// Worker threads that share out the tasks of one stage at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

namespace acl {

class Pool {
    struct Team;

public:
    using Task = void (*)(void *closure, uint32_t task, int worker);

    // The caller of a Turn is worker zero. The others start on first use, each pinned to one of `cores`
    // if there are any.
    Pool(int threads, std::vector<int> cores);
    ~Pool();

    // Holds the pool for one caller, and keeps its workers awake.
    class Turn {
    public:
        explicit Turn(Pool &pool);
        ~Turn();

        // Returns when the tasks in [begin, end) are done.
        void run(uint32_t begin, uint32_t end, Task task, void *closure);

    private:
        Team &team_;
        std::lock_guard<std::recursive_mutex> lock_;
    };

private:
    Team &team();

    const int threads_;
    const std::vector<int> cores_;
    std::atomic<Team *> team_{nullptr};
};

} // namespace acl
