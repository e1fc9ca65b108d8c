// The Python face of the pool and the replay loops.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <chrono>

#include "command_list.hpp"

namespace py = pybind11;

namespace acl {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto signal_interval = std::chrono::milliseconds(50);

void append_command(CommandList &list, uintptr_t kernel, uintptr_t arguments,
                    const std::vector<std::array<int64_t, 4>> &pieces) {
    std::vector<Window> windows;
    for (const auto &[row_begin, row_end, column_begin, column_end] : pieces)
        windows.push_back({row_begin, row_end, column_begin, column_end});
    list.append(reinterpret_cast<Kernel>(kernel), reinterpret_cast<const void *>(arguments), windows);
}

// Slot zero is null, and the arrays follow. The first is the arena, which begins with the workers' scratch.
py::object replay(const CommandList &list, Pool *pool, const py::tuple &arrays, uintptr_t scratch_pitch,
                  std::optional<py::list> seconds) {
    std::vector<uintptr_t> slots(arrays.size() + 1);
    for (size_t i = 0; i < arrays.size(); i++) {
        if (!py::isinstance<py::array>(arrays[i]))
            throw py::type_error("expected host arrays");
        slots[i + 1] = reinterpret_cast<uintptr_t>(py::reinterpret_borrow<py::array>(arrays[i]).data());
    }

    std::vector<double> durations;
    Outcome outcome;
    {
        py::gil_scoped_release release;
        Clock::time_point previous = Clock::now(), checked = previous;
        auto after_command = [&] {
            const Clock::time_point now = Clock::now();
            if (seconds)
                durations.push_back(
                    std::chrono::duration<double>(now - std::exchange(previous, now)).count());
            if (now - checked > signal_interval) {
                checked = now;
                py::gil_scoped_acquire acquire;
                if (PyErr_CheckSignals() != 0)
                    throw py::error_already_set();
            }
        };
        outcome = list.replay({slots.data(), slots.at(1), scratch_pitch}, pool, std::ref(after_command));
    }
    for (double duration : durations)
        seconds->append(duration);
    if (outcome.status == 0)
        return py::none();
    return py::make_tuple(outcome.command, outcome.status);
}

} // namespace
} // namespace acl

PYBIND11_MODULE(replay, module) {
    using namespace acl;
    py::class_<Pool>(module, "Pool").def(py::init<int, std::vector<int>>());
    py::class_<CommandList>(module, "CommandList")
        .def(py::init())
        .def("append", append_command)
        .def("replay", replay);
}
