#include "direct_call.hpp"

#include <algorithm>

#include "interpreter.hpp"

namespace acl {
namespace {

using NumPy = py::detail::npy_api;

const py::detail::PyArray_Proxy &fields_of(py::handle array) { return *py::detail::array_proxy(array.ptr()); }
uintptr_t address_of(py::handle array) { return reinterpret_cast<uintptr_t>(fields_of(array).data); }

bool is_ready(py::handle operand, const Port &port) {
    constexpr int flags = NumPy::NPY_ARRAY_C_CONTIGUOUS_ | NumPy::NPY_ARRAY_ALIGNED_;
    if (Py_TYPE(operand.ptr()) != NumPy::get().PyArray_Type_)
        return false;
    const auto &[shape, dtype] = port;
    const auto &array = fields_of(operand);
    return array.descr == dtype.ptr() && (array.flags & flags) == flags &&
           std::equal(shape.begin(), shape.end(), array.dimensions, array.dimensions + array.nd);
}

// py::array's constructor would allocate two vectors on the way.
py::object empty(const Port &port) {
    const auto &[shape, dtype] = port;
    const NumPy &numpy = NumPy::get();
    PyObject *array = numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, dtype.inc_ref().ptr(),
                                                  static_cast<int>(shape.size()), shape.data(), nullptr,
                                                  nullptr, 0, nullptr);
    if (!array)
        throw py::error_already_set();
    return py::reinterpret_steal<py::object>(array);
}

// What ArenaPool's borrow and give_back do, when it has an idle arena that will serve.
class BorrowedArena {
public:
    BorrowedArena(const py::list &idle, size_t max_idle, py::ssize_t bytes)
        : idle_(idle), max_idle_(max_idle) {
        const auto count = static_cast<py::ssize_t>(idle.size());
        if (count == 0 ||
            PyLong_AsSsize_t(PyTuple_GET_ITEM(PyList_GET_ITEM(idle.ptr(), count - 1), 0)) < bytes)
            return;
        size_and_array_ = idle[count - 1];
        PyList_SetSlice(idle.ptr(), count - 1, count, nullptr);
    }

    ~BorrowedArena() {
        if (size_and_array_ && idle_.size() < max_idle_ && PyList_Append(idle_.ptr(), size_and_array_.ptr()))
            PyErr_Clear();
    }

    explicit operator bool() const { return bool(size_and_array_); }
    uintptr_t address() const { return address_of(PyTuple_GET_ITEM(size_and_array_.ptr(), 1)); }

private:
    const py::list &idle_;
    const size_t max_idle_;
    py::object size_and_array_;
};

} // namespace

py::cpp_function make_direct_call(py::object list, py::object pool, uintptr_t scratch_pitch,
                                  py::function on_failure, std::vector<Port> inputs,
                                  std::vector<Port> outputs, py::list idle_arenas, size_t max_idle_arenas,
                                  py::ssize_t arena_bytes) {
    return py::cpp_function([=, owners = py::make_tuple(list, pool),
                             commands = list.cast<const CommandList *>(),
                             workers = pool.cast<Pool *>()](const py::tuple &operands) -> py::object {
        PyObject **first = &PyTuple_GET_ITEM(operands.ptr(), 0), **last = first + operands.size();
        if (!std::equal(first, last, inputs.begin(), inputs.end(), is_ready))
            return py::none();
        const BorrowedArena arena(idle_arenas, max_idle_arenas, arena_bytes);
        if (!arena)
            return py::none();

        std::vector<uintptr_t> slots(2 + inputs.size() + outputs.size());
        slots[1] = arena.address();
        auto slot = std::transform(first, last, slots.begin() + 2, address_of);
        py::tuple results(outputs.size());
        for (size_t i = 0; i < outputs.size(); i++) {
            py::object result = empty(outputs[i]);
            *slot++ = address_of(result);
            results[i] = std::move(result);
        }
        const Outcome outcome =
            replay_without_gil(*commands, {slots.data(), slots[1], scratch_pitch}, workers, nullptr);
        if (outcome.status != 0)
            on_failure(outcome.command, outcome.status);
        return outputs.size() == 1 ? py::object(results[0]) : std::move(results);
    });
}

} // namespace acl
