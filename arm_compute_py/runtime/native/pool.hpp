// Worker threads that share out the tasks of one stage at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <stdexcept>
#include <vector>

#include "turn_lock.hpp"

namespace acl {

struct ThreadError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

class Pool {
    struct Team;

public:
    using Task = void (*)(void *closure, uint32_t task, int worker);

    using Cores = std::vector<int>;

    // The caller of a Turn is worker zero. The others start on first use. With `affinities`, each worker
    // keeps to the cores of the next one.
    Pool(int threads, std::vector<Cores> affinities);
    ~Pool();

    // Holds the pool for one caller, and keeps its workers awake.
    class Turn {
    public:
        // `keeps_waiting` is as for TurnLock. After a ThreadError, the next turn tries again.
        Turn(Pool &pool, const std::function<bool()> &keeps_waiting);
        ~Turn();

        // False if it gave up waiting, and then it may not `run`.
        explicit operator bool() const { return lock_.owns_lock(); }

        // Returns when the tasks in [begin, end) are done.
        void run(uint32_t begin, uint32_t end, Task task, void *closure);

    private:
        Team &team_;
        std::unique_lock<TurnLock> lock_;
    };

private:
    Team &team();

    const int threads_;
    const std::vector<Cores> affinities_;
    std::atomic<Team *> team_{nullptr};
};

} // namespace acl
