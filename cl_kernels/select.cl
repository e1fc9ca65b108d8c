// Detection heads and non-maximum suppression.
#include "image.h"
#include "operations.h"

typedef struct {
    float label, score;
    float left, top, right, bottom;
} Detection;

enum { CENTRE_X, CENTRE_Y, WIDTH, HEIGHT, OBJECTNESS, FIRST_CLASS };

// An item for each anchor and cell. Labels count from one.
__kernel void yolo_decode(__global const float *head, long head_offset, Image image,
                          __global const float *anchors, long anchors_offset, __global float *output,
                          long output_offset, int anchor_count, int class_count) {
    const int index = get_global_id(0), cells = image.height * image.width, anchor = index / cells;
    if (anchor >= anchor_count)
        return;
    const Pixel cell = pixel_at(index % cells, image);
    __global const float *values =
        head + head_offset + pixel_offset(image, cell) + anchor * (FIRST_CLASS + class_count);
    __global const float *logits = values + FIRST_CLASS;
    int best = 0;
    for (int i = 1; i < class_count; i++)
        best = logits[i] > logits[best] ? i : best;
    float total = 0.0f;
    for (int i = 0; i < class_count; i++)
        total += exp(logits[i] - logits[best]);

    const float2 size = vload2(anchor, anchors + anchors_offset);
    const float x = (cell.x + logistic(values[CENTRE_X])) / image.width;
    const float y = (cell.y + logistic(values[CENTRE_Y])) / image.height;
    const float half_width = 0.5f * exp(values[WIDTH]) * size.x / image.width;
    const float half_height = 0.5f * exp(values[HEIGHT]) * size.y / image.height;
    const Detection detection = {best + 1,       logistic(values[OBJECTNESS]) / total,
                                 x - half_width, y - half_height,
                                 x + half_width, y + half_height};
    ((__global Detection *)(output + output_offset))[index] = detection;
}

// Each candidate that scores enough finds its place by counting the better ones. Equal scores keep their
// order.
__kernel void rank_detections(__global const float *input, long input_offset, int count,
                              float score_threshold, __global int *ranked, long ranked_offset,
                              __global int *ranked_count, long count_offset) {
    __global const Detection *candidates = (__global const Detection *)(input + input_offset);
    const int index = get_global_id(0);
    if (index >= count || (index > 0 && !(candidates[index].score >= score_threshold)))
        return;
    const float score = candidates[index].score;
    int place = 0, passing = 0;
    for (int i = 0; i < count; i++) {
        const float other = candidates[i].score;
        place += other > score || (other == score && i < index);
        passing += other >= score_threshold;
    }
    if (score >= score_threshold)
        ranked[ranked_offset + place] = index;
    if (index == 0)
        ranked_count[count_offset] = passing;
}

INLINE float area(Detection box) { return (box.right - box.left) * (box.bottom - box.top); }

INLINE float intersection_over_union(Detection a, Detection b) {
    const float width = fmin(a.right, b.right) - fmax(a.left, b.left);
    const float height = fmin(a.bottom, b.bottom) - fmax(a.top, b.top);
    const float shared = width > 0 && height > 0 ? width * height : 0.0f;
    return shared / (area(a) + area(b) - shared);
}

// One work-group of any size. Each box that is still there is kept, and strikes out the worse ones that it
// overlaps.
__kernel void suppress(__global const float *input, long input_offset, __global int *ranked,
                       long ranked_offset, __global const int *ranked_count, long ranked_count_offset,
                       float overlap_threshold, __global float *output, long output_offset,
                       __global int *kept_count, long kept_count_offset) {
    const int struck_out = -1, member = get_local_id(0), count = ranked_count[ranked_count_offset];
    __global const Detection *candidates = (__global const Detection *)(input + input_offset);
    __global Detection *kept = (__global Detection *)(output + output_offset);
    ranked += ranked_offset;
    int total = 0;
    for (int place = 0; place < count; place++) {
        if (ranked[place] != struck_out) {
            const Detection best = candidates[ranked[place]];
            if (member == 0)
                kept[total] = best;
            total++;
            for (int other = place + 1 + member; other < count; other += get_local_size(0)) {
                if (ranked[other] != struck_out &&
                    intersection_over_union(candidates[ranked[other]], best) > overlap_threshold)
                    ranked[other] = struck_out;
            }
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    if (member == 0)
        kept_count[kept_count_offset] = total;
}
