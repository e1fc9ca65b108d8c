// The Python face of the pool and the replay loops.
#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>

#include "command_list.hpp"
#include "direct_call.hpp"
#include "interpreter.hpp"
#include "launch_list.hpp"

namespace py = pybind11;

namespace acl {
namespace {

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
    const Outcome outcome = replay_without_gil(list, {slots.data(), slots.at(1), scratch_pitch}, pool,
                                               seconds ? &durations : nullptr);
    for (double duration : durations)
        seconds->append(duration);
    if (outcome.status == 0)
        return py::none();
    return py::make_tuple(outcome.command, outcome.status);
}

std::vector<Handle> enqueue(LaunchList &list, Handle queue,
                            const std::vector<std::pair<Handle, int64_t>> &buffers, bool with_events,
                            size_t begin, size_t end) {
    std::vector<BufferSlot> slots;
    for (const auto &[buffer, offset] : buffers)
        slots.push_back({buffer, offset});
    const ReleasedGil released;
    return list.enqueue(queue, slots, with_events, begin, end);
}

void translate_error(std::exception_ptr thrown) {
    try {
        std::rethrow_exception(thrown);
    } catch (const HandlerRaised &) {
    } catch (const ThreadError &error) {
        py::set_error(py::module_::import("arm_compute_py.core.errors").attr("Error"), error.what());
    } catch (const OpenClError &error) {
        // Python knows which layer the launch belongs to.
        PyErr_SetObject(PyExc_RuntimeError, py::make_tuple(error.what(), error.status, error.launch).ptr());
    }
}

} // namespace
} // namespace acl

PYBIND11_MODULE(replay, module) {
    using namespace acl;
    note_main_thread(
        py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>());
    py::register_local_exception_translator(translate_error);

    py::class_<Pool>(module, "Pool").def(py::init<int, std::vector<Pool::Cores>>());
    py::class_<CommandList>(module, "CommandList")
        .def(py::init())
        .def("append", append_command)
        .def("replay", replay);
    module.def("direct_call", make_direct_call);

    py::class_<OpenClApi>(module, "OpenClApi").def(py::init<std::function<uintptr_t(const std::string &)>>());
    py::class_<LaunchList>(module, "LaunchList")
        .def(py::init<const OpenClApi &, size_t>())
        .def("append", &LaunchList::append)
        .def("set_grid", &LaunchList::set_grid)
        .def("set_value", &LaunchList::set_value)
        .def("bind_tensor", &LaunchList::bind_tensor)
        .def("bind_buffer", &LaunchList::bind_buffer)
        .def("enqueue", enqueue);
}
