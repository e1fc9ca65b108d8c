// A layer's usual run, with no Python in it.
#pragma once

#include <pybind11/numpy.h>

#include <utility>
#include <vector>

namespace acl {

namespace py = pybind11;

using Port = std::pair<std::vector<py::ssize_t>, py::dtype>;

// A function that does the whole of the usual run, since Python would take longer over it than a small kernel
// does. Given a tuple of arrays, it returns a fresh array, or a tuple of several. It returns None, having
// done nothing, unless they are exactly what the list reads and the last of `idle_arenas` is large enough.
py::cpp_function make_direct_call(py::object list, py::object pool, uintptr_t scratch_pitch,
                                  py::function on_failure, std::vector<Port> inputs,
                                  std::vector<Port> outputs, py::list idle_arenas, size_t max_idle_arenas,
                                  py::ssize_t arena_bytes);

} // namespace acl
