// TEAM items, a power of two, that reduce one row together. A work-group is one team, or TEAMS of them. A
// team of one needs no local memory.
#include "common.h"

#ifndef TEAMS
#define TEAMS 1
#endif

#if TEAM > 1

// Put first in the kernel. It declares `shared`, which the reductions take.
#define DECLARE_TEAM_MEMORY __local float shared[TEAMS * TEAM]
#define TEAM_KERNEL __kernel __attribute__((reqd_work_group_size(TEAMS * TEAM, 1, 1)))

INLINE int team_index(void) { return get_global_id(0) / TEAM; }
INLINE int team_member(void) { return get_local_id(0) % TEAM; }

INLINE float team_reduce(float value, __local float *shared, bool largest) {
    const int member = team_member();
    shared += get_local_id(0) - member;
    barrier(CLK_LOCAL_MEM_FENCE);
    shared[member] = value;
    for (int width = TEAM / 2; width > 0; width /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (member < width) {
            const float ours = shared[member], theirs = shared[member + width];
            shared[member] = largest ? max_or_nan(ours, theirs) : ours + theirs;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return shared[0];
}

#else

#define DECLARE_TEAM_MEMORY __local float *shared = 0
#define TEAM_KERNEL __kernel

INLINE int team_index(void) { return get_global_id(0); }
INLINE int team_member(void) { return 0; }
INLINE float team_reduce(float value, __local float *shared, bool largest) { return value; }

#endif

// Every member calls these, and every member gets the result.
INLINE float team_sum(float value, __local float *shared) { return team_reduce(value, shared, false); }
INLINE float team_max(float value, __local float *shared) { return team_reduce(value, shared, true); }
