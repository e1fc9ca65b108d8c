#include "turn_lock.hpp"

#include <exception>

namespace acl {
namespace {

constexpr auto patience = std::chrono::milliseconds(1);
constexpr auto asking_interval = std::chrono::milliseconds(20);

} // namespace

bool TurnLock::lock(const std::function<bool()> &keeps_waiting) {
    std::unique_lock guard(mutex_);
    if (!is_held_ && (waiters_.empty() || Clock::now() - waiters_.front().since < patience))
        return is_held_ = true;

    const auto self = waiters_.emplace(waiters_.end());
    const auto is_next = [&] { return !is_held_ && self == waiters_.begin(); };
    std::exception_ptr thrown;
    for (bool waits = true; waits && !self->wake.wait_for(guard, asking_interval, is_next);) {
        guard.unlock();
        try {
            waits = keeps_waiting();
        } catch (...) {
            thrown = std::current_exception();
            waits = false;
        }
        guard.lock();
    }
    const bool takes_it = is_next() && !thrown;
    waiters_.erase(self);
    if (takes_it)
        return is_held_ = true;
    wake_first();
    if (thrown)
        std::rethrow_exception(thrown);
    return false;
}

void TurnLock::unlock() {
    std::lock_guard guard(mutex_);
    is_held_ = false;
    wake_first();
}

void TurnLock::wake_first() {
    if (!waiters_.empty())
        waiters_.front().wake.notify_one();
}

} // namespace acl
