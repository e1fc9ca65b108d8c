// Non-maximum suppression, and gathering what it keeps into rows. A work-group may have any size, and its
// items talk through `votes`, which has global memory for each.
#include "common.h"

#define DETECTION_WIDTH 7

typedef struct {
    int picture, label, box;
} Pitches;

enum { DECAY_NONE, DECAY_LINEAR, DECAY_GAUSSIAN };

// See Suppression in core/kernels/select.py.
typedef struct {
    float overlap_threshold, eta, pixel_size, min_size, sigma, min_score;
    int decay, sorts_corners;
} Suppression;

// Left, top, right and bottom.
INLINE float4 read_box(__global const float *sides, Suppression rule) {
    float4 box = vload4(0, sides);
    box = rule.sorts_corners && box.x > box.z ? box.zyxw : box;
    box = rule.sorts_corners && box.y > box.w ? box.xwzy : box;
    return (float4)(box.xy, box.zw + rule.pixel_size);
}

INLINE float area(float4 box) { return (box.z - box.x) * (box.w - box.y); }

// Intersection over union, or zero where that is undefined.
INLINE float overlap_of(float4 a, float4 b) {
    const float2 sides = fmin(a.zw, b.zw) - fmax(a.xy, b.xy);
    const float shared = sides.x * sides.y, ratio = shared / (area(a) + area(b) - shared);
    return sides.x > 0.0f && sides.y > 0.0f && ratio > 0.0f ? ratio : 0.0f;
}

// A candidate's state is its score, which is NaN once it is out of the running, and its worst overlap so far.
INLINE float2 after_meeting(float2 state, float overlap, float threshold, Suppression rule) {
    if (rule.decay == DECAY_NONE)
        return (float2)(fmax(state.y, overlap) > threshold ? NAN : state.x, fmax(state.y, overlap));
    const float weight = rule.decay == DECAY_GAUSSIAN ? exp(-overlap * overlap / rule.sigma)
                         : overlap > threshold        ? 1.0f - overlap
                                                      : 1.0f;
    return (float2)(state.x * weight >= rule.min_score ? state.x * weight : NAN, 0.0f);
}

// A work-group for each class of each picture. In each round, every item has its candidates meet the box that
// was kept last, and votes for the best of them.
__kernel void suppress(__global const float *boxes, long boxes_offset, Pitches pitches,
                       __global const int *ranked, long ranked_offset, __global const float *scores,
                       long scores_offset, __global int *kept, long kept_offset, __global float *kept_scores,
                       long kept_scores_offset, __global float *states, long states_offset,
                       __global int *votes, long votes_offset, int classes, int ranked_count, int kept_count,
                       Suppression rule) {
    const int list = get_group_id(0), member = get_local_id(0), members = get_local_size(0);
    boxes += boxes_offset + list / classes * pitches.picture + list % classes * pitches.label;
    ranked += ranked_offset + list * ranked_count;
    scores += scores_offset + list * ranked_count;
    kept += kept_offset + list * kept_count;
    kept_scores += kept_scores_offset + list * kept_count;
    states += states_offset + 2 * list * ranked_count;
    votes += votes_offset + list * members;

    float threshold = rule.overlap_threshold;
    int winner = -1, count = 0;
    do {
        const float4 last = winner < 0 ? 0.0f : read_box(boxes + ranked[winner] * pitches.box, rule);
        int best = -1;
        for (int place = member; place < ranked_count && ranked[place] >= 0; place += members) {
            if (count && isnan(states[2 * place]))
                continue;
            const float4 box = read_box(boxes + ranked[place] * pitches.box, rule);
            const float2 state =
                count ? after_meeting(vload2(place, states), overlap_of(box, last), threshold, rule)
                      : (float2)(scores[place], 0.0f);
            const bool is_out = place == winner || isnan(state.x) || any(box.zw - box.xy < rule.min_size);
            vstore2(is_out ? NAN : state, place, states);
            best = !is_out && (best < 0 || state.x > states[2 * best]) ? place : best;
        }
        votes[member] = best;
        barrier(CLK_GLOBAL_MEM_FENCE);

        winner = -1;
        float score = NAN;
        for (int voter = 0; voter < members; voter++) {
            const int place = votes[voter];
            if (place >= 0 &&
                (winner < 0 || states[2 * place] > score || (states[2 * place] == score && place < winner))) {
                winner = place;
                score = states[2 * place];
            }
        }
        if (member == 0) {
            kept[count] = winner < 0 ? -1 : ranked[winner];
            kept_scores[count] = score;
        }
        threshold *= threshold > 0.5f ? rule.eta : 1.0f;
        barrier(CLK_GLOBAL_MEM_FENCE);
    } while (++count < kept_count && winner >= 0);

    for (int i = count + member; i < kept_count; i += members) {
        kept[i] = -1;
        kept_scores[i] = NAN;
    }
}

typedef struct {
    int pictures, classes, kept_count, pick_count, repeats, padded_rows;
} Counts;

// The slot in `kept` that a pick names, or -1 if that holds no box.
INLINE int slot_of(__global const int *kept, __global const int *picks, int pick, Counts counts) {
    if (picks && picks[pick] < 0)
        return -1;
    const int slot =
        picks ? pick / counts.pick_count * counts.classes * counts.kept_count + picks[pick] : pick;
    return kept[slot] < 0 ? -1 : slot;
}

// One work-group. Each item counts the boxes in its share of the picks, and writes them after those of the
// items before it. See CollectKernel in core/kernels/select.py.
__kernel void collect(__global const float *boxes, long boxes_offset, Pitches pitches,
                      __global const int *kept, long kept_offset, __global const float *scores,
                      long scores_offset, __global const int *picks, long picks_offset,
                      __global const float *details, long details_offset, __global float *detections,
                      long detections_offset, __global long *origins, long origins_offset,
                      __global int *count, long count_offset, __global int *votes, long votes_offset,
                      Counts counts) {
    const int member = get_local_id(0), members = get_local_size(0),
              total = counts.pictures * counts.pick_count;
    const int share = ceil_div(total, members), begin = member * share, end = min(begin + share, total);
    kept += kept_offset;
    picks = picks ? picks + picks_offset : 0;
    int found = 0;
    for (int pick = begin; pick < end; pick++)
        found += slot_of(kept, picks, pick, counts) >= 0;
    votes[votes_offset + member] = found * counts.repeats;
    barrier(CLK_GLOBAL_MEM_FENCE);

    int row = 0, rows = 0;
    for (int voter = 0; voter < members; voter++) {
        row += voter < member ? votes[votes_offset + voter] : 0;
        rows += votes[votes_offset + voter];
    }
    for (int pick = begin; pick < end; pick++) {
        const int slot = slot_of(kept, picks, pick, counts);
        for (int repeat = 0; slot >= 0 && repeat < counts.repeats; repeat++, row++) {
            const int picture = pick / counts.pick_count, label = slot / counts.kept_count % counts.classes,
                      index = kept[slot];
            if (origins)
                vstore3((long3)(picture, label, index), row, origins + origins_offset);
            if (!detections)
                continue;
            const float2 detail = details ? vload2(index * counts.repeats + repeat, details + details_offset)
                                          : (float2)(label, scores[scores_offset + slot]);
            const int box = picture * pitches.picture + label * pitches.label + index * pitches.box;
            __global float *detection = detections + detections_offset + row * DETECTION_WIDTH;
            vstore3((float3)(picture, detail), 0, detection);
            vstore4(vload4(0, boxes + boxes_offset + box), 0, detection + 3);
        }
    }
    for (int i = rows * DETECTION_WIDTH + member; i < counts.padded_rows * DETECTION_WIDTH; i += members)
        detections[detections_offset + i] = 0.0f;
    if (member == 0)
        count[count_offset] = rows;
}
