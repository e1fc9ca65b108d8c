#pragma once

INLINE ivec vec_load_bytes(const uint8_t *p, int64_t count) {
    return (ivec){p[0], count > 1 ? p[1] : 0, count > 2 ? p[2] : 0, count > 3 ? p[3] : 0};
}

INLINE void vec_store_bytes(uint8_t *p, ivec v, int64_t count) {
    for (int i = 0; i < min_i64(count, LANES); i++)
        p[i] = (uint8_t)v[i];
}

INLINE ivec vec_round_to_int(vec x) {
    return __builtin_convertvector(vec_round(vec_at_least(x, vec_splat(INT16_MIN))), ivec);
}

INLINE bytevec vec_pack_bytes(const ivec words[4], int16_t low) {
    bytevec bytes = {0};
    UNROLL for (int i = 0; i < 4 * LANES; i++) bytes[i] =
        (uint8_t)min_i64(max_i64((int64_t)words[i / LANES][i % LANES] - low, 0), UINT8_MAX);
    return bytes;
}

INLINE ivec low_halves(vec x) { return (ivec)((uvec)x << 16) >> 16; }
INLINE ivec high_halves(vec x) { return (ivec)x >> 16; }

INLINE vec vec_dot_int16(vec sum, vec a, vec b) {
    return (vec)((uvec)sum + (uvec)(low_halves(a) * low_halves(b)) + (uvec)(high_halves(a) * high_halves(b)));
}
