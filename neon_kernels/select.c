// Detection heads and non-maximum suppression.
#include "api/select.h"

#include <stdlib.h>

#include "image.h"
#include "vector_math.h"

enum { CENTRE_X, CENTRE_Y, WIDTH, HEIGHT, OBJECTNESS, FIRST_CLASS };

static float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

// Labels count from one. The score is the objectness times the best class's share of a softmax.
static Detection decode_box(const YoloDecodeArguments *args, const float *values, Pixel cell,
                            const float *anchor) {
    const float *logits = values + FIRST_CLASS;
    int64_t best = 0;
    for (int64_t i = 1; i < args->class_count; i++)
        best = logits[i] > logits[best] ? i : best;
    vec totals = vec_zero();
    for (int64_t i = 0; i < args->class_count; i += LANES) {
        const vec powers = vec_exp(vec_load_up_to(logits + i, args->class_count - i) - logits[best]);
        totals += vec_select(vec_first_lanes(args->class_count - i), powers, vec_zero());
    }

    const float columns = (float)args->head.width, rows = (float)args->head.height;
    const float x = ((float)cell.x + sigmoid(values[CENTRE_X])) / columns;
    const float y = ((float)cell.y + sigmoid(values[CENTRE_Y])) / rows;
    const float half_width = 0.5f * expf(values[WIDTH]) * anchor[0] / columns;
    const float half_height = 0.5f * expf(values[HEIGHT]) * anchor[1] / rows;
    const float score = sigmoid(values[OBJECTNESS]) / vec_sum_lanes(totals);
    return (Detection){(float)(best + 1), score,          x - half_width,
                       y - half_height,   x + half_width, y + half_height};
}

EXPORT int32_t acl_yolo_decode(const YoloDecodeArguments *args, const Window *window, const Frame *frame) {
    const float *head = resolve(frame, args->head.data), *anchors = resolve(frame, args->anchors);
    Detection *detections = resolve(frame, args->detections);
    const int64_t cells = args->head.height * args->head.width;
    for (int64_t row = window->row_begin; row < window->row_end; row++) {
        const Pixel cell = pixel_at(row, args->head.height, args->head.width);
        const float *values = head + pixel_offset(&args->head, cell);
        for (int64_t anchor = 0; anchor < args->anchor_count;
             anchor++, values += FIRST_CLASS + args->class_count)
            detections[anchor * cells + row] = decode_box(args, values, cell, anchors + 2 * anchor);
    }
    return 0;
}

// Equal scores keep their order, so that every back end picks the same boxes.
static int by_falling_score(const void *first, const void *second) {
    const Detection *a = *(const Detection *const *)first, *b = *(const Detection *const *)second;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return (a > b) - (a < b);
}

static float area(const Detection *box) { return (box->right - box->left) * (box->bottom - box->top); }

static float intersection_over_union(const Detection *a, const Detection *b) {
    const float width = fminf(a->right, b->right) - fmaxf(a->left, b->left);
    const float height = fminf(a->bottom, b->bottom) - fmaxf(a->top, b->top);
    const float shared = width > 0 && height > 0 ? width * height : 0.0f;
    return shared / (area(a) + area(b) - shared);
}

EXPORT int32_t acl_suppress(const SuppressArguments *args, const Window *window, const Frame *frame) {
    (void)window;
    const Detection *candidates = resolve(frame, args->candidates), **ranked = frame->scratch;
    size_t ranked_count = 0;
    for (int64_t i = 0; i < args->candidate_count; i++) {
        if (candidates[i].score >= args->score_threshold)
            ranked[ranked_count++] = &candidates[i];
    }
    qsort(ranked, ranked_count, sizeof *ranked, by_falling_score);

    Detection *kept = resolve(frame, args->kept);
    int32_t kept_count = 0;
    for (size_t i = 0; i < ranked_count; i++) {
        bool suppressed = false;
        for (int32_t k = 0; k < kept_count && !suppressed; k++)
            suppressed = intersection_over_union(ranked[i], &kept[k]) > args->overlap_threshold;
        if (!suppressed)
            kept[kept_count++] = *ranked[i];
    }
    *(int32_t *)resolve(frame, args->kept_count) = kept_count;
    return 0;
}
