// Attention over a float16 cache, with a running softmax. For each block of BLOCK positions and each shared
// head, the cache has keys of (DEPTH, BLOCK), and then values of (BLOCK, DEPTH).
#include "status.h"
#include "team.h"

// Floats of (token, head, DEPTH). The pitches are a token's and a head's.
#define TOKEN_HEADS(name) __global float *name, long name##_offset, int2 name##_pitches
#define HEAD_OF(name, token, head)                                                                           \
    (name + name##_offset + (token) * name##_pitches.x + (head) * name##_pitches.y)
// The pitches are a block's and a shared head's.
#define CACHE __global half *cache, long cache_offset, int2 cache_pitches, int capacity
#define BLOCK_OF(block, head) (cache + cache_offset + (block) * cache_pitches.x + (head) * cache_pitches.y)

// Each member of a team takes runs of four keys, and then of four elements of the values.
#define KEY_RUNS (BLOCK / 4 / TEAM)
#define VALUE_RUNS ((DEPTH + 4 * TEAM - 1) / (4 * TEAM))
// A part holds the weighted sum of its values, its largest score, and the sum of its weights.
#define PART_PITCH (DEPTH + 2)

// Of tokens with one position, the last is stored.
__kernel void cache_tokens(int tokens, int shared_heads, TOKEN_HEADS(keys), TOKEN_HEADS(values),
                           __global const int *positions, long positions_offset, CACHE, STATUS) {
    const int i = get_global_id(0) % DEPTH, row = get_global_id(0) / DEPTH;
    const int token = row / shared_heads, head = row % shared_heads;
    if (token >= tokens)
        return;
    positions += positions_offset;
    const int position = positions[token], next = token + 1 < tokens ? positions[token + 1] : capacity;
    if (!within(position, capacity) || next < position) {
        REPORT_FAILURE();
    } else if (next > position) {
        __global half *block = BLOCK_OF(position / BLOCK, head);
        vstore_half_rte(HEAD_OF(keys, token, head)[i], i * BLOCK + position % BLOCK, block);
        vstore_half_rte(HEAD_OF(values, token, head)[i], (BLOCK + position % BLOCK) * DEPTH + i, block);
    }
}

// The last run of a row may reach past its end, and repeats the last element there.
INLINE float4 load_values(__global const half *row, int first) {
    if (DEPTH % (4 * TEAM) == 0 || first + 4 <= DEPTH)
        return vload_half4(0, row + first);
    const int4 i = min(first + (int4)(0, 1, 2, 3), (int4)(DEPTH - 1));
    return (float4)(vload_half(i.x, row), vload_half(i.y, row), vload_half(i.z, row), vload_half(i.w, row));
}

// A team takes one part of the blocks that one head of one token sees. A lone part is the result itself.
__kernel void attend(int tokens, int heads, int heads_per_key, int part_count, float scale,
                     TOKEN_HEADS(queries), TOKEN_HEADS(results), __global const int *positions,
                     long positions_offset, CACHE) {
    DECLARE_TEAM_MEMORY;
#if TEAM > 1
    __local float weights[BLOCK];
#else
    float weights[BLOCK];
#endif
    const int part = team_index() % part_count, head = team_index() / part_count % heads;
    const int token = team_index() / part_count / heads, member = team_member();
    if (TEAM == 1 && token >= tokens)
        return;
    const int position = clamp(positions[positions_offset + token], 0, capacity - 1);
    const int blocks = position / BLOCK + 1;
    __global const float *query = HEAD_OF(queries, token, head);

    float largest = -INFINITY, total = 0.0f;
    float4 sums[VALUE_RUNS] = {0.0f};
    for (int block = blocks * part / part_count; block < blocks * (part + 1) / part_count; block++) {
        __global const half *keys = BLOCK_OF(block, head / heads_per_key), *values = keys + DEPTH * BLOCK;
        const int visible = min(position + 1 - block * BLOCK, BLOCK);
        float4 scores[KEY_RUNS] = {0.0f};
        for (int i = 0; i < DEPTH; i++) {
            UNROLL for (int run = 0; run < KEY_RUNS; run++) scores[run] =
                fma((float4)query[i], vload_half4(run * TEAM + member, keys + i * BLOCK), scores[run]);
        }
        float4 peaks = largest;
        UNROLL for (int run = 0; run < KEY_RUNS; run++) {
            const int4 places = 4 * (run * TEAM + member) + (int4)(0, 1, 2, 3);
            scores[run] = select((float4)-INFINITY, scores[run] * scale, places < visible);
            peaks = fmax(peaks, scores[run]);
        }
        // Its barriers also let every member finish with the last block's weights.
        const float peak = team_max(fmax(fmax(peaks.x, peaks.y), fmax(peaks.z, peaks.w)), shared);
        const float fading = exp(largest - peak);
        largest = peak;
        total *= fading;
        UNROLL for (int run = 0; run < KEY_RUNS; run++) {
            const float4 powers = exp(scores[run] - peak);
            vstore4(powers, run * TEAM + member, weights);
            total += powers.x + powers.y + (powers.z + powers.w);
        }
#if TEAM > 1
        barrier(CLK_LOCAL_MEM_FENCE);
#endif
        UNROLL for (int run = 0; run < VALUE_RUNS; run++) sums[run] *= fading;
        for (int place = 0; place < visible; place++) {
            UNROLL for (int run = 0; run < VALUE_RUNS; run++) sums[run] =
                fma((float4)weights[place], load_values(values + place * DEPTH, 4 * (run * TEAM + member)),
                    sums[run]);
        }
    }
    total = team_sum(total, shared);

    __global float *result = HEAD_OF(results, token, head) + part * PART_PITCH;
    UNROLL for (int run = 0; run < VALUE_RUNS; run++) {
        const int first = 4 * (run * TEAM + member);
        float elements[4];
        vstore4(part_count == 1 ? sums[run] / total : sums[run], 0, elements);
        for (int i = 0; i < 4 && first + i < DEPTH; i++)
            result[first + i] = elements[i];
    }
    if (part_count > 1 && member == 0)
        vstore2((float2)(largest, total), 0, result + DEPTH);
}

// For a lone token.
__kernel void join_parts(int heads, int part_count, TOKEN_HEADS(parts), TOKEN_HEADS(output)) {
    const int i = get_global_id(0) % DEPTH, head = get_global_id(0) / DEPTH;
    if (head >= heads)
        return;
    __global const float *seen = HEAD_OF(parts, 0, head);
    float largest = -INFINITY, sum = 0.0f, total = 0.0f;
    for (int part = 0; part < part_count; part++)
        largest = fmax(largest, seen[part * PART_PITCH + DEPTH]);
    for (int part = 0; part < part_count; part++, seen += PART_PITCH) {
        const float weight = exp(seen[DEPTH] - largest);
        sum = fma(weight, seen[i], sum);
        total = fma(weight, seen[DEPTH + 1], total);
    }
    HEAD_OF(output, 0, head)[i] = sum / total;
}
