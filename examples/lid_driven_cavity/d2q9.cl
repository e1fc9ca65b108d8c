// One time step of a D2Q9 lattice Boltzmann fluid in a square box whose lid slides to the right.
//
// The state is nine planes of `size` rows, `pitch` elements apart. Each population is stored less its value
// at rest, which is its weight, so that single precision keeps the digits that matter. REAL is float or
// double, and SIMPLIFIED chooses how the equilibrium is written.

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

// Rest comes first, and then pairs of opposite directions.
#define DIRECTIONS 9
__constant int step_x[DIRECTIONS] = {0, 1, -1, 0, 0, 1, -1, 1, -1};
__constant int step_y[DIRECTIONS] = {0, 0, 0, 1, -1, 1, -1, -1, 1};
__constant int opposite[DIRECTIONS] = {0, 2, 1, 4, 3, 6, 5, 8, 7};

REAL weight(int i) { return i == 0 ? (REAL)4 / 9 : i < 5 ? (REAL)1 / 9 : (REAL)1 / 36; }

#if SIMPLIFIED
// One division, and terms that opposite directions share.
void find_equilibrium(const REAL *f, REAL *equilibrium) {
    const REAL excess = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
    const REAL rising = f[5] - f[6], falling = f[7] - f[8];
    const REAL momentum_x = f[1] - f[2] + rising + falling, momentum_y = f[3] - f[4] + rising - falling;
    const REAL volume = 1 / (1 + excess);
    const REAL common = excess - 1.5f * volume * (momentum_x * momentum_x + momentum_y * momentum_y);
    const REAL along[] = {momentum_x, momentum_y, momentum_x + momentum_y, momentum_x - momentum_y};

    equilibrium[0] = weight(0) * common;
#pragma unroll
    for (int pair = 0; pair < 4; pair++) {
        const int i = 2 * pair + 1;
        const REAL even = common + 4.5f * volume * along[pair] * along[pair], odd = 3 * along[pair];
        equilibrium[i] = weight(i) * (even + odd);
        equilibrium[i + 1] = weight(i) * (even - odd);
    }
}
#else
// As a textbook has it.
void find_equilibrium(const REAL *f, REAL *equilibrium) {
    const REAL sound_squared = (REAL)1 / 3;
    REAL density = 1, u = 0, v = 0;
#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++)
        density += f[i];
#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++) {
        u += step_x[i] * f[i] / density;
        v += step_y[i] * f[i] / density;
    }
#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++) {
        const REAL along = step_x[i] * u + step_y[i] * v;
        const REAL series = 1 + along / sound_squared + pown(along, 2) / (2 * pown(sound_squared, 2)) -
                            (pown(u, 2) + pown(v, 2)) / (2 * sound_squared);
        equilibrium[i] = weight(i) * density * series - weight(i);
    }
}
#endif

__kernel void stream_and_collide(__global const REAL *restrict before, __global REAL *restrict after,
                                 int size, int pitch, REAL relaxation, REAL lid_speed) {
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= pitch || y >= size)
        return;
    const int plane = size * pitch, cell = y * pitch + x;

    // Each population arrives from a neighbour, or bounces back off a wall half a cell away.
    REAL f[DIRECTIONS];
#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++) {
        const int from_x = x - step_x[i], from_y = y - step_y[i];
        const bool is_wall = from_x < 0 || from_x >= size || from_y < 0 || from_y >= size;
        f[i] = before[is_wall ? opposite[i] * plane + cell : i * plane + from_y * pitch + from_x];
        if (from_y == size)
            f[i] += 6 * weight(i) * step_x[i] * lid_speed;
    }

    REAL equilibrium[DIRECTIONS];
    find_equilibrium(f, equilibrium);
#pragma unroll
    for (int i = 0; i < DIRECTIONS; i++)
        after[i * plane + cell] = x < size ? f[i] + relaxation * (equilibrium[i] - f[i]) : 0;
}
