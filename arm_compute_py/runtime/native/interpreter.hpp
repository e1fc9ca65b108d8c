// How native work shares a process with Python: its GIL, its signal handlers and its exit.
#pragma once

#include <Python.h>

#include <vector>

#include "command_list.hpp"

namespace acl {

// Python has its exception set already, which only needs to be let through.
struct HandlerRaised {};

// Unlike py::gil_scoped_release, it lets Python exit while a daemon thread is inside.
class ReleasedGil {
public:
    ReleasedGil() = default;
    ReleasedGil(const ReleasedGil &) = delete;
    ~ReleasedGil();

private:
    PyThreadState *const state_ = PyEval_SaveThread();
};

// Call it once, at import, with the identity that `threading` gives.
void note_main_thread(unsigned long identity);

// Other threads run meanwhile, and a signal stops it between pieces.
Outcome replay_without_gil(const CommandList &list, const CommandList::Memory &memory, Pool *pool,
                           std::vector<double> *seconds);

} // namespace acl
