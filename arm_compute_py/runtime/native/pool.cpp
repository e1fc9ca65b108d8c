#include "pool.hpp"

#include <pthread.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <thread>

namespace acl {
namespace {

using Clock = std::chrono::steady_clock;

// Long enough to bridge back-to-back calls from Python, short enough to cost nothing between frames.
constexpr auto idle_spin = std::chrono::microseconds(300);
constexpr int spins_between_yields = 1024;

// Threads do not survive a fork, so a team from before one is abandoned.
std::atomic<int> fork_count{0};
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { fork_count++; });

// One step of a busy wait. Now and then it gives up the core, in case the awaited thread needs it.
bool pause_or_yield(int &spins) {
    if (++spins == spins_between_yields) {
        spins = 0;
        std::this_thread::yield();
        return true;
    }
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    return false;
}

// macOS has no affinity, and places threads by their load.
void keep_to([[maybe_unused]] const Pool::Cores &cores) {
#if defined(__linux__)
    cpu_set_t set;
    CPU_ZERO(&set);
    for (const int core : cores)
        CPU_SET(core, &set);
    pthread_setaffinity_np(pthread_self(), sizeof set, &set);
#endif
}

// A worker's share of a stage. It takes tasks from the front, and so meets the same rows layer after layer.
// Workers that have run out take from the back, so a slow core does less.
class alignas(128) Share {
public:
    void assign(uint64_t begin, uint64_t end) { range_.store(begin | end << 32, std::memory_order_release); }

    std::optional<uint32_t> claim(bool from_front) {
        uint64_t range = range_.load(std::memory_order_relaxed);
        for (;;) {
            const auto begin = static_cast<uint32_t>(range), end = static_cast<uint32_t>(range >> 32);
            if (begin == end)
                return std::nullopt;
            const uint64_t rest = from_front ? range + 1 : range - (uint64_t{1} << 32);
            if (range_.compare_exchange_weak(range, rest, std::memory_order_acquire))
                return from_front ? begin : end - 1;
        }
    }

private:
    std::atomic<uint64_t> range_{0};
};

} // namespace

struct Pool::Team {
    explicit Team(int threads) : shares(threads) {}

    ~Team() {
        {
            std::lock_guard lock(sleep_mutex);
            stopping = true;
        }
        wake.notify_all();
        for (std::thread &worker : workers)
            worker.join();
    }

    void start(const std::vector<Cores> &affinities) try {
        for (size_t worker = workers.size() + 1; worker < shares.size(); worker++) {
            workers.emplace_back([this, worker, &affinities] {
                std::fesetenv(FE_DFL_ENV); // not whatever mode the first caller happened to be in
                if (!affinities.empty())
                    keep_to(affinities[worker % affinities.size()]);
                serve(static_cast<int>(worker));
            });
        }
    } catch (const std::system_error &error) {
        throw ThreadError("cannot start thread " + std::to_string(workers.size() + 2) + " of " +
                          std::to_string(shares.size()) + ": " + error.what() +
                          "; ask for fewer with threads=");
    }

    // Runs this worker's share, then what is left of the others'. A claimed task keeps its stage open,
    // which is what makes `task` and `closure` safe to read.
    bool drain(int worker) {
        uint32_t done = 0;
        for (size_t i = 0; i < shares.size() && (i == 0 || done > 0 || worker == 0); i++) {
            while (const auto claimed = shares[(worker + i) % shares.size()].claim(i == 0)) {
                task(closure, *claimed, worker);
                done++;
            }
        }
        if (done > 0)
            unfinished.fetch_sub(done, std::memory_order_release);
        return done > 0;
    }

    void serve(int worker) {
        Clock::time_point busy_at = Clock::now();
        for (int spins = 0; !stopping;) {
            if (drain(worker))
                spins = 0;
            else if (!pause_or_yield(spins))
                continue;
            if (turns > 0) {
                busy_at = Clock::now();
            } else if (Clock::now() - busy_at > idle_spin) {
                sleep_until_needed();
                busy_at = Clock::now();
            }
        }
    }

    void sleep_until_needed() {
        std::unique_lock lock(sleep_mutex);
        sleepers++;
        wake.wait(lock, [this] { return turns > 0 || stopping; });
        sleepers--;
    }

    const int forks = fork_count;
    std::vector<Share> shares;
    std::vector<std::thread> workers;
    TurnLock turn_lock;

    alignas(128) Task task = nullptr;
    void *closure = nullptr;
    alignas(128) std::atomic<uint32_t> unfinished{0};

    alignas(128) std::atomic<int> turns{0};
    std::atomic<int> sleepers{0};
    std::atomic<bool> stopping{false};
    std::mutex sleep_mutex;
    std::condition_variable wake;
};

Pool::Pool(int threads, std::vector<Cores> affinities)
    : threads_(threads), affinities_(std::move(affinities)) {}

Pool::~Pool() {
    if (Team *team = team_; team && team->forks == fork_count)
        delete team;
}

Pool::Team &Pool::team() {
    Team *current = team_;
    if (current && current->forks == fork_count)
        return *current;
    auto fresh = std::make_unique<Team>(threads_);
    return team_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
}

Pool::Turn::Turn(Pool &pool, const std::function<bool()> &keeps_waiting) : team_(pool.team()) {
    if (!team_.turn_lock.lock(keeps_waiting))
        return;
    lock_ = std::unique_lock(team_.turn_lock, std::adopt_lock);
    team_.start(pool.affinities_);
    team_.turns++;
    if (team_.sleepers > 0) {
        std::lock_guard lock(team_.sleep_mutex);
        team_.wake.notify_all();
    }
}

Pool::Turn::~Turn() {
    if (lock_)
        team_.turns--;
}

void Pool::Turn::run(uint32_t begin, uint32_t end, Task task, void *closure) {
    if (team_.task != task || team_.closure != closure) {
        team_.task = task;
        team_.closure = closure;
    }
    const uint64_t count = end - begin, workers = std::min<uint64_t>(team_.shares.size(), count);
    team_.unfinished.store(end - begin, std::memory_order_relaxed);
    for (uint64_t worker = workers; worker-- > 0;)
        team_.shares[worker].assign(begin + count * worker / workers, begin + count * (worker + 1) / workers);
    team_.drain(0);
    for (int spins = 0; team_.unfinished.load(std::memory_order_acquire) > 0;)
        pause_or_yield(spins);
}

} // namespace acl
