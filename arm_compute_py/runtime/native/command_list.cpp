#include "command_list.hpp"

#include <optional>

namespace acl {

void CommandList::append(Kernel kernel, const void *arguments, const std::vector<Window> &pieces) {
    for (const Window &piece : pieces)
        calls_.push_back({kernel, arguments, piece});
    ends_.push_back(static_cast<uint32_t>(calls_.size()));
}

Outcome CommandList::replay(const Memory &memory, Pool *pool,
                            const std::function<void()> &after_command) const {
    struct Run {
        const Call *calls;
        Memory memory;
        std::atomic<int32_t> status{0};
    } run{calls_.data(), memory};

    const Pool::Task run_call = [](void *closure, uint32_t index, int worker) {
        Run &run = *static_cast<Run *>(closure);
        const Call &call = run.calls[index];
        const Frame frame{run.memory.slots,
                          reinterpret_cast<void *>(run.memory.scratch + worker * run.memory.scratch_pitch)};
        if (const int32_t status = call.kernel(call.arguments, &call.window, &frame))
            run.status = status;
    };

    std::optional<Pool::Turn> turn;
    if (pool && calls_.size() > ends_.size())
        turn.emplace(*pool);
    uint32_t begin = 0;
    for (size_t command = 0; command < ends_.size(); begin = ends_[command++]) {
        if (turn && ends_[command] - begin > 1) {
            turn->run(begin, ends_[command], run_call, &run);
        } else {
            for (uint32_t index = begin; index < ends_[command]; index++)
                run_call(&run, index, 0);
        }
        if (run.status != 0)
            return {run.status, command};
        after_command();
    }
    return {};
}

} // namespace acl
