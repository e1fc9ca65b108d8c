// A lock that no caller starves for, and whose waiters can give up.
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>

namespace acl {

// A newcomer may overtake those who wait, which saves waking them, but only until one has waited a while.
// After a plain mutex, a thread that calls in a loop would always be back before a waiter woke.
class TurnLock {
public:
    // Asks `keeps_waiting` now and then, which may also throw. Returns whether it has the lock.
    bool lock(const std::function<bool()> &keeps_waiting);
    void unlock();

private:
    using Clock = std::chrono::steady_clock;

    struct Waiter {
        const Clock::time_point since = Clock::now();
        std::condition_variable wake;
    };

    void wake_first();

    std::mutex mutex_;
    bool is_held_ = false;
    std::list<Waiter> waiters_;
};

} // namespace acl
